"""Each example is a file's middle: as it was, patched, upstream's, and as the suggestion leaves it."""

import pytest
from msgspec.structs import replace

from patchbot.engine import Drops, carry
from patchbot.errors import UsageError
from patchbot.reasons import Why
from patchbot.render.reasons import reason_text
from patchbot.report import Status
from patchbot.series import Attempt, Patch
from tests.engine.world import Releases, diff, edit, gnu_result, series_of

FRAMES = {
    "c": "#include <stdio.h>\n\nint run(int root)\n{\n    begin();\n%s\n    finish();\n    return 0;\n}\n",
    "h": "#ifndef DEMO_H\n#define DEMO_H\n%s\nint last(void);\n#endif\n",
    "py": "import os\n\n\ndef run(root):\n    begin()\n%s\n    finish()\n",
    "go": "package demo\n\nfunc run(root int) {\n\tbegin()\n%s\n\tfinish()\n}\n",
    "js": "'use strict';\n\nfunction run(root) {\n  begin();\n%s\n  finish();\n}\n",
    "rs": "use std::io;\n\nfn run(root: u32) {\n    begin();\n%s\n    finish();\n}\n",
    "sh": "#!/bin/sh\nset -e\nbegin\n%s\nfinish\n",
    "mk": "FIRST = 1\n%s\nLAST = 2\n",
    "cmake": "project(demo)\n%s\ninclude(last)\n",
    "json": '{\n  "name": "demo",\n%s\n}\n',
    "yaml": "name: demo\n%s\nlast: true\n",
    "toml": 'name = "demo"\n%s\nlast = 1\n',
    "md": "# Demo\n\n%s\n\n## Last\n",
    "xml": "<project>\n%s</project>\n",
}
DEPENDENCY = "  <dependency>\n    <group>%s</group>\n    <id>%s</id>\n  </dependency>\n"

# fmt: off
LIKELY = {
    "words": ("c", "    fd = open_at(root, name, 0666);", "    fd = open_at(root, name, 0600);",
              "    fd = open_at(base, name, 0666);", "    fd = open_at(base, name, 0600);"),
    "words in a string": ("py", '    log("cannot opne file", 1)', '    log("cannot open file", 1)',
                          '    log("cannot opne file", 2)', '    log("cannot open file", 2)'),
    "flags": ("mk", "CFLAGS = -O2 -Werror -g", "CFLAGS = -O2 -g", "CFLAGS = -O2 -Werror -Wall -g",
              "CFLAGS = -O2 -Wall -g"),
    "both add a flag": ("mk", "LIBS = -lm", "LIBS = -lm -latomic", "LIBS = -lm -lz", "LIBS = -lm -lz -latomic"),
    "a command": ("sh", 'install -m 777 tool "$dir"', 'install -m 755 tool "$dir"', 'install -m 777 tool "$dir/bin"',
                  'install -m 755 tool "$dir/bin"'),
    "a flow list": ("yaml", "args: [--port, 80, --quiet]", "args: [--port, 8080, --quiet]",
                    "args: [--port, 80, --verbose]", "args: [--port, 8080, --verbose]"),
    "a condition": ("js", "  if (size > 0) use(size);", "  if (size > 0 && ready) use(size);",
                    "  if (size >= 0) use(size);", "  if (size >= 0 && ready) use(size);"),
    "both include": ("h", "#include <a.h>", "#include <a.h>\n#include <limits.h>", "#include <a.h>\n#include <z.h>",
                     "#include <a.h>\n#include <limits.h>\n#include <z.h>"),
    "both call": ("c", "    init_io(root);", "    init_io(root);\n    init_acl(root);",
                  "    init_io(root);\n    init_net(root);",
                  "    init_io(root);\n    init_net(root);\n    init_acl(root);"),
    "a guard goes first": ("c", "    p = get();", "    p = get();\n    if (!p)\n        return 1;",
                           "    p = get();\n    show(p);",
                           "    p = get();\n    if (!p)\n        return 1;\n    show(p);"),
    "both add a last key": ("json", '  "a": 1', '  "a": 1,\n  "ours": true', '  "a": 1,\n  "theirs": true',
                            '  "a": 1,\n  "theirs": true,\n  "ours": true'),
    "both add a source": ("mk", "SRC = a.c \\\n\tb.c", "SRC = a.c \\\n\tb.c \\\n\tours.c",
                          "SRC = a.c \\\n\tb.c \\\n\tnew.c", "SRC = a.c \\\n\tb.c \\\n\tnew.c \\\n\tours.c"),
    "not under upstream's key": ("yaml", "a:\n  x: 1", "a:\n  x: 1\n  ours: 2", "a:\n  x: 1\nb:\n  y: 3",
                                 "a:\n  x: 1\n  ours: 2\nb:\n  y: 3"),
    "not inside upstream's lock": ("c", "    a();", "    a();\n    if (full)\n        return 1;",
                                   "    a();\n    lock();",
                                   "    a();\n    if (full)\n        return 1;\n    lock();"),
    "both add a case": ("c", "    case 1:\n        break;",
                        "    case 1:\n        break;\n    case OURS:\n        break;",
                        "    case 1:\n        break;\n    case NEW:\n        break;",
                        "    case 1:\n        break;\n    case NEW:\n        break;\n    case OURS:\n        break;"),
    "a wrapped line that it splits": ("c", "    char buf[8], name[] = { 1, 2 };",
                                      "    char buf[8];\n    const char name[] = { 1, 3 };",
                                      "    char buf[8],\n         name[] = { 1, 2 };",
                                      "    char buf[8];\n    const char name[] = { 1, 3 };"),
    "a wrapped call that it rewrites": ("js", "  fail(BAD, root);", "  const m = -(pad == 0);\n  set(m, root);",
                                        "  fail(\n    BAD, root);", "  const m = -(pad == 0);\n  set(m, root);"),
    "a call that was wrapped with a last comma": ("py", "    fail(BAD, root)", "    m = mask(pad)\n    warn(m, root)",
                                                  "    fail(\n        BAD,\n        root,\n    )",
                                                  "    m = mask(pad)\n    warn(m, root)"),
    "a wrapped call whose string gained a space": ("c", '    say("a:%s", x);', '    if (v)\n        say("a:%s", x);',
                                                   '    say("a: %s",\n        x);',
                                                   '    if (v)\n        say("a: %s",\n        x);'),
    "a wrapped loop that lost a line": ("py", "    for i in a:\n        x(i, 2)\n        save(3)",
                                        "    for i in a:\n        x(i, 4)\n        save(3,\n             True)",
                                        "    for i in a:\n        x(i,\n          2)\n    save(3)",
                                        "    for i in a:\n        x(i,\n          4)\n    save(3,\n             True)"),
    "a wrapped condition": ("c", "    if (a && b)\n        go();", "    if (a && b && c)\n        go();",
                            "    if (a &&\n        b)\n        go();", "    if (a &&\n        b && c)\n        go();"),
    "a renamed variable": ("c", "    int len = size();\n    one();\n    two();\n    use(len);",
                           "    int len = size();\n    one();\n    check(len);\n    two();\n    use(len);",
                           "    int count = size();\n    one();\n    two();\n    use(count);",
                           "    int count = size();\n    one();\n    check(count);\n    two();\n    use(count);"),
    "a rename next to it": ("py", "    data = read()\n    use(data)",
                            '    data = read()\n    if not data:\n        raise Bad("no data")\n    use(data)',
                            "    body = read()\n    use(body)",
                            '    body = read()\n    if not body:\n        raise Bad("no data")\n    use(body)'),
    "a rename in its line": ("go", "\tbuf := get()\n\tsend(buf)", "\tbuf := get()\n\tsend(buf[:len(buf)-1])",
                             "\tdata := get()\n\tsend(data)", "\tdata := get()\n\tsend(data[:len(data)-1])"),
    "a renamed shell variable": ("sh", 'OUT=/a\none\ntwo\nls "$OUT"', 'OUT=/a\none\nmkdir "$OUT"\ntwo\nls "$OUT"',
                                 'DEST=/a\none\ntwo\nls "$DEST"', 'DEST=/a\none\nmkdir "$DEST"\ntwo\nls "$DEST"'),
    "a new argument": ("rs", "    copy(from, to, 0o666);", "    copy(from, to, 0o600);",
                       "    copy(from, to, 0o666, flags);", "    copy(from, to, 0o600, flags);"),
    "a new argument, and a check": ("c", "    load(name);", "    if (load(name) < 0)\n        return 1;",
                                    "    load(root, name);", "    if (load(root, name) < 0)\n        return 1;"),
    "both add an argument": ("py", "    get(url)", "    get(url, timeout=5)", "    get(url, headers=known)",
                             "    get(url, headers=known, timeout=5)"),
    "wrapped": ("py", "    get(url, verify=False, retries=3)", "    get(url, verify=True, retries=3)",
                "    get(\n        url,\n        verify=False,\n        retries=3,\n    )",
                "    get(\n        url,\n        verify=True,\n        retries=3,\n    )"),
    "wrapped, and a last argument": ("py", "    get(url, retries=3)", "    get(url, retries=3, timeout=5)",
                                     "    get(\n        url,\n        retries=3,\n    )",
                                     "    get(\n        url,\n        retries=3, timeout=5,\n    )"),
    "unwrapped": ("c", "    copy(from,\n         to,\n         size);", "    copy(src,\n         to,\n         room);",
                  "    copy(from, to, size);", "    copy(src, to, room);"),
    "wrapped cmake": ("cmake", "add_library(demo SHARED a.c b.c)", "add_library(demo STATIC a.c b.c)",
                      "add_library(demo SHARED\n  a.c\n  b.c)", "add_library(demo STATIC\n  a.c\n  b.c)"),
    "refilled prose": ("md", "It reads a file in /etc and\nstops.", "It reads a file in /opt and\nstops.",
                       "It reads a file\nin /etc and stops.", "It reads a file\nin /opt and stops."),
    "a neighbour with its name": ("c", "    p = find(name);\n    show(p);",
                                  "    p = find(name);\n    note(p);\n    show(p);",
                                  "    p = find(name);\n    show(p, 1);",
                                  "    p = find(name);\n    note(p);\n    show(p, 1);"),
    "new quotes": ("py", "    x = ['a', 'b', 'c']", "    x = ['a', 'c']", '    x = ["a", "b", "c"]',
                   '    x = ["a", "c"]'),
    "a path": ("sh", "cp $a /usr/local/lib", "cp $a /usr/lib", 'cp "$a" /usr/local/lib', 'cp "$a" /usr/lib'),
    "a name and a number": ("c", "    n = a + 1;", "    n = b + 1;", "    n = a + 2;", "    n = b + 2;"),
    "new braces": ("c", "    if (a) b(1);", "    if (a) b(2);", "    if (a) {\n        b(1);\n    }",
                   "    if (a) {\n        b(2);\n    }"),
    "a refilled comment": ("c", "    /* Reads /etc and\n     * stops. */", "    /* Reads /opt and\n     * stops. */",
                           "    /* Reads\n     * /etc and stops. */", "    /* Reads\n     * /opt and stops. */"),
    "two new names": ("c", "    int a = f();\n    int b = g();\n    put(a, b);",
                      "    int a = f();\n    int b = g();\n    check(a, b);\n    put(a, b);",
                      "    int x = f();\n    int y = g();\n    put(x, y);",
                      "    int x = f();\n    int y = g();\n    check(x, y);\n    put(x, y);"),
    "both link": ("cmake", "add_library(d)", "add_library(d)\ntarget_link_libraries(d atomic)",
                  "add_library(d)\ntarget_link_libraries(d z)",
                  "add_library(d)\ntarget_link_libraries(d atomic)\ntarget_link_libraries(d z)"),
    "two conditions of their own": ("c", "    a();", "    a();\n    if (acl)\n        b(root);",
                                    "    a();\n    if (net)\n        c(root);",
                                    "    a();\n    if (net)\n        c(root);\n    if (acl)\n        b(root);"),
    "both wrap": ("c", "    hello(root);", "#ifndef QUIET\n    hello(root);\n#endif",
                  "#ifdef TTY\n    hello(root);\n#endif",
                  "#ifndef QUIET\n#ifdef TTY\n    hello(root);\n#endif\n#endif"),
    "upstream took one line": ("h", "#include <a.h>", "#include <a.h>\n#include <m.h>\n#include <s.h>",
                               "#include <a.h>\n#include <s.h>", "#include <a.h>\n#include <m.h>\n#include <s.h>"),
    "upstream took one, and added one": ("h", "#include <a.h>", "#include <a.h>\n#include <b.h>\n#include <z.h>",
                                         "#include <a.h>\n#include <b.h>\n#include <c.h>",
                                         "#include <a.h>\n#include <b.h>\n#include <c.h>\n#include <z.h>"),
    "it removes an edited line": ("c", "    a();\n    report(host);", "    a();", "    a();\n    report(ctx, host);",
                                  "    a();"),
    "it removes a block that grew": ("c", "    a();\n    if (on) {\n        dial(host);\n        send(stats);\n    }",
                                     "    a();", "    a();\n    if (on) {\n        dial(host);\n        log(host);\n"
                                     "        send(stats);\n    }", "    a();"),
    "it comments out an edited line": ("c", "    report(host);", "    /* report(host); */", "    report(ctx, host);",
                                       "    /* report(ctx, host); */"),
    "upstream's line among those it removes": ("mk", "S += b.c\nS += c.c\nS += d.c", "S += d.c",
                                               "S += b.c\nS += new.c\nS += c.c\nS += d.c", "S += new.c\nS += d.c"),
    "upstream's line among those it edits": ("mk", "M += a.1\nM += b.1", "M += a.1.gz\nM += b.1.gz",
                                             "M += a.1\nM += new.1\nM += b.1", "M += a.1.gz\nM += new.1\nM += b.1.gz"),
    "both lock": ("c", "    a();", "    a();\n    lock();\n    add(one);\n    unlock();",
                  "    a();\n    lock();\n    count();\n    unlock();",
                  "    a();\n    lock();\n    count();\n    unlock();\n    lock();\n    add(one);\n    unlock();"),
    "one line under two keys": ("yaml", "a:\n  x: 1", "a:\n  x: 1\nb:\n  tls: true", "a:\n  x: 1\n  tls: true",
                                "a:\n  x: 1\n  tls: true\nb:\n  tls: true"),
    "an option that moved": ("mk", "CFLAGS = -g -Werror -Wall", "CFLAGS = -g -Wall",
                             "WARN = -Werror -Wextra\nCFLAGS = $(OPT) $(WARN)",
                             "WARN = -Wextra\nCFLAGS = $(OPT) $(WARN)"),
    "a check goes before a new use": ("py", "    a()\n    open(path)", "    a()\n    vet(path)\n    open(path)",
                                      "    a()\n    peek(path)\n    open(path)",
                                      "    a()\n    vet(path)\n    peek(path)\n    open(path)"),
    "a sibling that starts alike": ("xml", DEPENDENCY % ("net", "event"), DEPENDENCY % ("org", "events"),
                                    DEPENDENCY % ("net", "dialog") + DEPENDENCY % ("net", "event"),
                                    DEPENDENCY % ("net", "dialog") + DEPENDENCY % ("org", "events")),
    "a word that it joins to another": ("sh", "/usr/bin/env perl -w run", "/usr/bin/perl -w run",
                                        "/usr/bin/env python3 -w run", "/usr/bin/python3 -w run"),
    "upstream's comment on the replaced code": ("c", "    if (!prune(keys, all))\n        return 1;",
                                                "    /* May keep none. */\n    prune(keys, all);",
                                                "    /* Stop if none is left. */\n    if (!prune(keys, all, seen))\n"
                                                "        return 1;",
                                                "    /* May keep none. */\n    prune(keys, all, seen);"),
    "a system header stays with its like": ("h", '#include <a.h>\n#include <s.h>\n#include "z.h"',
                                            '#include <a.h>\n#include <s.h>\n#include <grp.h>\n#include "z.h"',
                                            '#include <a.h>\n\n#include "mem/new.h"\n#include "str/pad.h"\n'
                                            '#include "z.h"',
                                            '#include <a.h>\n#include <grp.h>\n\n#include "mem/new.h"\n'
                                            '#include "str/pad.h"\n#include "z.h"'),
    "a default that a build can now set": ("h", '#define DB_DIR "/data"', '#define DB_DIR "/var/lib"',
                                           '#ifndef DB_DIR\n#define DB_DIR "/data"\n#endif',
                                           '#ifndef DB_DIR\n#define DB_DIR "/var/lib"\n#endif'),
    "a list that got a last comma": ("toml", "deps = [a, b]", "deps = [a, b, atomic]", "deps = [\n  a,\n  b,\n]",
                                     "deps = [\n  a,\n  b, atomic,\n]"),
    "both add a branch": ("py", "    if a:\n        x = 1", "    if a:\n        x = 1\n    elif static:\n        x = 2",
                          "    if a:\n        x = 1\n    elif os2():\n        x = 3",
                          "    if a:\n        x = 1\n    elif os2():\n        x = 3\n    elif static:\n        x = 2"),
    "a rename in a template": ("js", "  const n = f();\n  a();\n  b(n);",
                               "  const n = f();\n  c(`n ${n}`);\n  a();\n  b(n);",
                               "  const k = f();\n  a();\n  b(k);",
                               "  const k = f();\n  c(`n ${k}`);\n  a();\n  b(k);"),
    "a release follows a new use": ("c", "    a();", "    a();\n    free(p);", "    a();\n    show(p);",
                                    "    a();\n    show(p);\n    free(p);"),
    "a release goes before a new way out": ("c", "    a();", "    a();\n    unlock();",
                                            "    a();\n    if (bad)\n        return 1;",
                                            "    a();\n    unlock();\n    if (bad)\n        return 1;"),
    "a guard for an argument that was replaced": ("c", "    n = len(p);", "    if (p)\n        n = len(p);",
                                                  "    n = len(c->name);", "    if (p)\n        n = len(c->name);"),
    "another variable for a call with a first argument": ("c", "    n = c->get();", "    m = c->get();",
                                                          "    n = c->get(8);", "    m = c->get(8);"),
    "both wrap a line, and it adds one": ("py", "    if a: use(a)", "    if a:\n        vet(a)\n        use(a)",
                                          "    if a:\n        use(a)", "    if a:\n        vet(a)\n        use(a)"),
    "a line's last comma": ("js", "  o = {\n    b: get(p) // So.\n  };", "  o = {\n    b: get(p, 1) // So.\n  };",
                             "  o = {\n    b: get(p), // So.\n  };", "  o = {\n    b: get(p, 1), // So.\n  };"),
    "statements are not sorted": ("c", "    a();", "    a();\n    drop_root();", "    a();\n    open_port();",
                                  "    a();\n    open_port();\n    drop_root();"),
}

OPEN = {
    "a release beside a new use that may return": ("c", "    a();", "    a();\n    free(p);",
                                                   "    a();\n    if (show(p))\n        return 1;"),
    "an option and its opposite": ("mk", "CFLAGS = -g", "CFLAGS = -g -fno-pie", "CFLAGS = -g -fpie"),
    "two last arguments": ("c", "    f(a, b);", "    f(a, b, 1);", "    f(a, b, 0);"),
    "arguments that change places": ("c", "    f(a, b);", "    f(b, a);", "    f(a, b, c);"),
    "both replace one call": ("c", "    strcpy(buf, name);", "    strncpy(buf, name, 8);", "    strcat(buf, name);"),
    "both add to a format": ("c", '    printf("%s is open", a);', '    printf("%s %d is open", a, id);',
                             '    printf("%s is open at %s", a, host);'),
    "a test that is turned round": ("c", "    if (!ok(p)) fail();", "    if (!ok(p) && strict) fail();",
                                    "    if (ok(p)) pass();"),
    "a renamed variable that is a key too": ("js", "  const n = f();\n  a();\n  b(n);",
                                             "  const n = f();\n  c({ n });\n  a();\n  b(n);",
                                             "  const k = f();\n  a();\n  b(k);"),
    "one call with two numbers": ("c", "    a();", "    a();\n    umask(077);", "    a();\n    umask(022);"),
    "a default under another condition": ("h", '#define DB_DIR "/data"', '#define DB_DIR "/var/lib"',
                                          '#ifndef WIN32\n#define DB_DIR "/data"\n#endif'),
    "it keeps a line that upstream edited, and removes the rest": (
        "c", "    if (on) {\n        copy(to, from, size);\n        send(stats, host);\n        flush(stats, 1);\n"
        "    }\n    a();\n    b();", "    a();\n    b();\n    copy(to, from, size);",
        "    if (on) {\n        copy(to, from, size - 1);\n        send(stats, host);\n        flush(stats, 1);\n"
        "    }\n    a();\n    b();"),
    "one word": ("c", "    wait(root, 10);", "    wait(root, 20);", "    wait(root, 30);"),
    "one version": ("json", '  "v": "1.2.3"', '  "v": "1.2.4"', '  "v": "1.3.3"'),
    "two fixes of one bound": ("c", "    while (i <= n) step();", "    while (i < n) step();",
                               "    while (i <= n - 1) step();"),
    "two guards": ("c", "    p = get();", "    p = get();\n    if (!p)\n        return 1;",
                   "    p = get();\n    if (p == NULL)\n        abort();"),
    "two releases": ("c", "    use(p);", "    use(p);\n    free(p);", "    use(p);\n    g_free(p);"),
    "two spellings": ("c", "    a();", "    a();\n    wipe(key, 8);", "    a();\n    WIPE(key);"),
    "two branches": ("c", "    if (a) b();", "    if (a) b();\n    else if (n < 0) fail();",
                     "    if (a) b();\n    else if (n < 0 || n >= used) fail();"),
    "two values": ("py", "    a = 1", "    a = 1\n    limit = 5", "    a = 1\n    limit = 9"),
    "a namesake member": ("py", "    n = a()\n    b()\n    c(n)", "    n = a()\n    d(n, os.n)\n    b()\n    c(n)",
                          "    k = a()\n    b()\n    c(k)"),
    "two returns": ("c", "    a();", "    a();\n    return 1;", "    a();\n    return 2;"),
    "another key": ("yaml", "verify: false", "verify: true", "insecure: false"),
    "one key": ("yaml", "a: 1", "a: 1\nlimit: 5", "a: 1\nlimit: 9"),
    "one last key": ("json", '  "a": 1', '  "a": 1,\n  "b": 2', '  "a": 1,\n  "b": 3'),
    "one number": ("h", "#define OPT_A 1", "#define OPT_A 1\n#define OPT_OURS 2", "#define OPT_A 1\n#define OPT_NEW 2"),
    "one keyword argument": ("py", "    get(url)", "    get(url, timeout=5)", "    get(url, timeout=9)"),
    "one option": ("mk", "CFLAGS = -g", "CFLAGS = -g -O2", "CFLAGS = -g -O3"),
    "its line is gone": ("c", "    a();\n    chmod(path, 0666);", "    a();\n    chmod(path, 0600);", "    a();"),
    "its line is a comment": ("c", "    chmod(path, 0666);", "    chmod(path, 0600);", "    // chmod(path, 0666);"),
    "it removes a replaced line": ("c", "    a();\n    report(host);", "    a();", "    a();\n    check(key, 2);"),
    "it removes a call whose result is now used": ("c", "    trace(x, y);\n    go();", "    go();",
                                                   "    rc = trace(x, y);\n    go(rc);"),
    "it removes a variable that has a new use": (
        "c", "    int fd = get();\n    a();\n    b();\n    p->fd = fd;", "    a();\n    b();\n    p->fd = get();",
        "    int fd = get();\n    a();\n    b();\n    p->fd = fd;\n    look(fd);"),
    "it removes an import that has a new use": (
        "py", "    import six\n    a()\n    b()\n    six.show(1)", "    a()\n    b()\n    print(1)",
        "    import six\n    a()\n    b()\n    six.show(1)\n    six.wait()"),
    "it removes a script's variable that has a new use": (
        "sh", 'fd=$(get)\na\nb\nshow "$fd"', 'a\nb\nshow "$(get)"', 'fd=$(get)\na\nb\nshow "$fd"\nlook "$fd"'),
    "a new argument for a call that it replaces": ("py", "    fail(BAD, root)", "    m = mask(pad)\n    warn(m, root)",
                                                   "    fail(ctx, BAD, root)"),
    "it removes what has a new else": ("c", "    if (a)\n        trace(x);\n    go();", "    go();",
                                       "    if (a)\n        trace(x);\n    else\n        other();\n    go();"),
    "it moves an edited line": ("c", "    drop(p);\n    a();\n    b();", "    a();\n    b();\n    drop(p);",
                                "    drop(p, 1);\n    a();\n    b();"),
    "it removes an import that has grown": ("js", "  const { track } = require('u');\n  a();", "  a();",
                                            "  const { track, safe } = require('u');\n  a();\n  safe();"),
    "it comments out a line that now goes on": ("c", "    send_stats(host, port);", "    // send_stats(host, port);",
                                                "    send_stats(host, port,\n        opts);"),
    "an operand that is now a member": ("c", "    strcpy(buf, name);", "    strncpy(buf, name, sizeof(buf));",
                                        "    strcpy(out->buf, name);"),
    "it removes another call": ("py", "    a()\n    app.add(root, stats)", "    a()",
                                "    a()\n    app.add(root, auth)"),
    "it removes options that grew": ("cmake", "a()\noptions(-Werror -g)", "a()", "a()\noptions(-Werror -g -fPIC)"),
    "an option to remove has moved": ("mk", "F = -Werror -a -b -c", "F = -a -b -fPIC -c", "F = -a -b -c -Werror"),
    "a new command": ("sh", "gpg --verify sig", "gpg --verify sig || exit 1", "gpg --verify sig; echo checked"),
    "and beside or": ("py", "    ok = u.admin", "    ok = u.admin and u.known", "    ok = u.admin or u.owner"),
    "a negated key": ("go", "\tc := T{Port: p, Verify: false}", "\tc := T{Port: p, Verify: true}",
                      "\tc := T{Port: p, SkipVerify: false}"),
    "another unit": ("py", "    wait(c, time_s=5)", "    wait(c, time_s=30)", "    wait(c, time_ms=5)"),
    "an option that is now filtered out": ("mk", "F = -g -Werror -Wall", "F = -g -Wall",
                                           "F = $(filter-out -Werror $(OTHER),$(ALL))"),
    "one new check": ("c", "    a();", "    a();\n    check_the_length(root);", "    a();\n    check_the_length(0);"),
    "its line is now two": ("c", "    make(path, name, 0666);", "    make(path, name, 0600);",
                            "    make(path, name, 0666, 1);\n    make(path, name, 0666, 2);"),
    "its argument is gone": ("c", "    copy(to, from, len);", "    copy(to, from, len + 1);", "    copy(to, from);"),
    "another call's bracket": ("c", "    put(a, b);", "    put(a, b, 1);", "    put(a, wrap(b));"),
    "a name without a successor": ("c", "    int len = size();\n    one();\n    two();\n    use(len);",
                                   "    int len = size();\n    one();\n    check(len);\n    two();\n    use(len);",
                                   "    one();\n    two();\n    use(size());"),
    "a name with two": ("py", "    n = size()\n    one()\n    two()\n    use(n)",
                        "    n = size()\n    one()\n    check(n)\n    two()\n    use(n)",
                        "    rows = size()\n    cols = 2\n    one()\n    two()\n    use(cols)"),
    "a stale name": ("c", "    use(len);\n    other(len);", "    use(len);\n    if (len) other(len);",
                     "    use(len);\n    other(room);"),
    "one branch of a new condition": ("py", "    save(path, 0o666)", "    save(path, 0o600)",
                                      "    if dry:\n        save(path, 0o666, 1)\n    else:\n        write(path)"),
    "a line inside its new block": ("py", "    a(1)\n    b(2)", "    if ok:\n        a(1)\n        b(2)",
                                    "    a(1)\n    c(3)\n    b(2)"),
    "a first argument for a call that it replaces": ("c", "    n = rand();", "    n = arc4random();",
                                                     "    n = rand(state());"),
    "a new argument for another receiver": ("py", "    d = pickle.load(f)", "    d = json.load(f)",
                                            "    d = pickle.load(f, fix=1)"),
    "a new argument for a call that gets a receiver": ("py", "    d = load(f)", "    d = json.load(f)",
                                                       "    d = load(f, fix=1)"),
    "a new argument at the end of another chain": ("js", "  d = weak(a)?.id(b);", "  d = strong(a)?.id(b);",
                                                   "  d = weak(a)?.id(b, 8);"),
    "a list that is now a block": ("yaml", "deny: [root, adm]", "deny: [root, adm, guest]", "deny:\n  - root\n  - adm"),
    "a list that it makes a block": ("yaml", "deny: [root, adm]", "deny:\n  - root\n  - adm", "deny: [root, adm, new]"),
    "a block that is now on one line": ("yaml", "deny:\n  - root\n  - adm", "deny:\n  - root\n  - guest\n  - adm",
                                        "deny: [root, adm]"),
    "a list that lost its commas": ("mk", "DENY = root,adm", "DENY = root,adm,guest", "DENY = root adm"),
    "one number in two spellings": ("h", "#define A 0x04", "#define A 0x04\n#define OURS 0x08",
                                    "#define A 0x04\n#define NEW (1U << 3)"),
    "one number before two strings": ("py", "    t = {\n        1: 'a',\n    }",
                                      "    t = {\n        1: 'a',\n        2: 'ours',\n    }",
                                      "    t = {\n        1: 'a',\n        2: 'new',\n    }"),
    "one number for a last entry": ("json", '  "a": 2', '  "a": 2,\n  "ours": 3', '  "a": 2,\n  "new": 3'),
    "a positional after a keyword": ("py", "    get(url)", "    get(url, 5)", "    get(url, headers=known)"),
}
# fmt: on


def suggested(old, patched, new, path):
    """The patch's report, and the files with its suggestion applied by GNU patch."""
    old, patched, new = ({path: side} if isinstance(side, str) else side for side in (old, patched, new))
    patch = "".join(diff(old[name], text, name) for name, text in patched.items())
    report = carry(series_of(patch), "new", Releases(old=old, new=new)).patches[0]
    return report, report.suggestion and gnu_result(new, [Patch("s", "s", report.suggestion.content, binary=True)])


@pytest.mark.parametrize("name", LIKELY)
def test_one_likely_reading_is_suggested(name):
    ending, *sides = LIKELY[name]
    *sides, expected = (FRAMES[ending] % side for side in sides)
    report, files = suggested(*sides, f"demo.{ending}")
    assert (report.pending, report.refreshed, files) == (True, None, {f"demo.{ending}": expected})


@pytest.mark.parametrize("name", OPEN)
def test_an_open_question_gets_no_suggestion(name):
    ending, *sides = OPEN[name]
    report, files = suggested(*(FRAMES[ending] % side for side in sides), f"demo.{ending}")
    assert (report.pending, files) == (True, None)


@pytest.mark.parametrize(
    ("sides", "reason", "line"),
    [
        (LIKELY["it removes a block that grew"], Why.DOUBT_LINE_LOST, b"log(host);"),
        (LIKELY["upstream's line among those it edits"], Why.DOUBT_LINE_PASSED, b"M += new.1"),
        (LIKELY["a default that a build can now set"], Why.DOUBT_CONDITION, b"#ifndef DB_DIR"),
        (LIKELY["a guard for an argument that was replaced"], Why.DOUBT_STALE.of(b"p"), b"n = len(c->name);"),
        (
            ("c", "    p->n = len(p);", "    p->n = p ? len(p) : 0;", "    p->n = len(q);"),
            Why.DOUBT_STALE.of(b"p"),
            b"p->n = len(q);",
        ),
        (
            ("c", "    use(p);", "    if (p)\n        use(p);", "    use(c->p);"),
            Why.DOUBT_STALE.of(b"p"),
            b"use(c->p);",
        ),
        (
            (
                "sh",
                "one\ntwo\nthree\nboot fast 1 now",
                "one\ntwo\nRESCUE_OPTIONS=safe\nthree\nboot fast 2 now",
                ": ${RESCUE_OPTIONS:=single}\none\ntwo\nthree\nboot slow 1 now",
            ),
            Why.DOUBT_SAME_NAME.of(b"RESCUE_OPTIONS"),
            b": ${RESCUE_OPTIONS:=single}",
        ),
    ],
)
def test_a_doubt_names_upstreams_line_before_and_after_it_is_accepted(sides, reason, line):
    path = f"demo.{sides[0]}"
    old, patched, new = (FRAMES[sides[0]] % side for side in sides[1:4])
    series, releases = series_of(diff(old, patched, path)), Releases(old={path: old}, new={path: new})
    doubt, *_ = doubts = carry(series, "new", releases).patches[0].suggestion.doubts
    assert (doubt.reason, doubt.text, new.encode().splitlines()[doubt.place.line - 1].strip()) == (reason, line, line)
    assert carry(series, "new", releases, accept=["1.patch"]).patches[0].doubts == doubts


@pytest.mark.parametrize("name", ["words", "a renamed variable", "it removes an edited line", "both add a source"])
def test_the_line_that_is_merged_is_no_doubt(name):
    ending, *sides, _ = LIKELY[name]
    report, _ = suggested(*(FRAMES[ending] % side for side in sides), f"demo.{ending}")
    assert report.suggestion.doubts == ()


@pytest.mark.parametrize(
    ("path", "head", "declaration", "tail", "use"),
    [
        ("m.go", 'package a\n\nimport (\n\t"fmt"\n', '\t"log"\n', ")\n\nfunc f() {\n%s}\n", "\tlog.Print(%d)\n"),
        ("m.c", "int n;\n", "static int old(int a)\n{\n\treturn a;\n}\n", "void f(void)\n{\n%s}\n", "\tn = old(%d);\n"),
        ("m.py", "n = 0\n", "def old(a):\n\treturn a\n", "def f():\n%s", "\tn = old(%d)\n"),
    ],
)
def test_a_definition_is_not_removed_while_upstream_has_a_new_use(path, head, declaration, tail, use):
    old, new = (head + declaration + tail % ("\ta()\n\tb()\n" + uses) for uses in (use % 1, use % 1 + use % 2))
    report, files = suggested(old, head + tail % "\ta()\n\tb()\n\tn = 1\n", new, path)
    assert (report.pending, files) == (True, None)


def test_a_line_that_another_edit_merges_is_no_doubt():
    body = "    int size = %s;\n    a();\n    b();\n    use(size, %s);"
    old, new = FRAMES["c"] % (body % ("one(1)", "1")), FRAMES["c"] % (body % ("one(2)", "2"))
    report, files = suggested(old, old.replace("size", "length"), new, "demo.c")
    assert (files, report.suggestion.doubts) == ({"demo.c": new.replace("size", "length")}, ())


def test_a_name_is_followed_through_a_header():
    old = {"a.c": '#include "a.h"\n' + FRAMES["c"] % "    one();", "a.h": "int is_safe(int fd);\n"}
    patched = edit(old["a.c"], "one();", "if (is_safe(root))\n        one();")
    report, files = suggested(old, {"a.c": patched}, old | {"a.h": "int fd_is_safe(int fd);\n"}, None)
    assert files["a.c"] == patched.replace("is_safe", "fd_is_safe")
    assert reason_text(report.suggestion.how) == "Wrote `fd_is_safe` for `is_safe`, as upstream now does."


@pytest.mark.parametrize(("second", "expected"), [("root", "load(root, c);"), ("0", None)])
def test_its_own_calls_get_the_argument_that_all_of_upstreams_got(second, expected):
    old = "int load(char *name);\n" + FRAMES["c"] % "    load(a);\n    one();\n    load(b);"
    patched = edit(old, "load(a);", "load(first);\n    load(c);")
    new = edit(old, "(char", "(int at, char", "(a)", "(root, a)", "(b)", f"({second}, b)")
    _, files = suggested(old, patched, new, "a.c")
    assert files == (expected and {"a.c": edit(new, "load(root, a);", f"load(root, first);\n    {expected}")})


@pytest.mark.parametrize("saved", [lambda text: text.replace("\n", "\r\n"), lambda text: text.removesuffix("\n")])
def test_line_endings_stay(saved):
    *sides, expected = (saved(f"begin();\n{side}\n") for side in LIKELY["words"][1:])
    assert suggested(*sides, "a.c")[1] == {"a.c": expected}


def test_a_minified_line():
    old = "".join(f"function f{n}(a){{return g(a,{n})}}" for n in range(2000)) + "\n"
    ours, theirs = ("g(a,7)", "g(a||0,7)"), ("g(a,1500)", "h(a,1500)")
    assert suggested(old, edit(old, *ours), edit(old, *theirs), "a.js")[1] == {"a.js": edit(old, *ours, *theirs)}
    assert suggested(old, edit(old, *ours), old.replace("g(a,", "g(1,a,"), "a.js")[1] is None


def test_patches_above_an_accepted_one_follow():
    old, first, new, merged = (FRAMES["c"] % side for side in LIKELY["words"][1:])
    series = series_of(diff(old, first), diff(first, edit(first, "finish();", "end();")))
    releases = Releases(old={"main.c": old}, new={"main.c": new})
    report = carry(series, "new", releases, accept=["1.patch"])
    assert [patch.status for patch in report.patches] == [Status.MERGED, Status.MERGED]
    assert gnu_result({"main.c": new}, report.carried.patches) == {"main.c": edit(merged, "finish();", "end();")}


def test_both_add_a_function_at_the_end():
    old, ours, theirs = "def a(x):\n    return x\n", "\n\ndef ours(x):\n    return -x\n", "\n\ndef new():\n    pass\n"
    assert suggested(old, old + ours, old + theirs, "a.py")[1] == {"a.py": old + ours + theirs}


def test_two_neighbours_are_accepted_at_once():
    old = FRAMES["c"] % "    make(path, 0666);\n    note();\n    wait(root, 10);"
    first, new = edit(old, "0666", "0600"), edit(old, "(path,", "(at, path,", "(root,", "(at, root,")
    series = series_of(diff(old, first), diff(first, edit(first, "10", "60")))
    releases = Releases(old={"main.c": old}, new={"main.c": new})
    report = carry(series, "new", releases, accept=["1.patch", "2.patch"])
    assert gnu_result({"main.c": new}, report.carried.patches) == {"main.c": edit(new, "0666", "0600", "10", "60")}


def test_a_guard_is_not_put_into_the_block_that_upstream_put_around_the_body():
    old = "int f(char *p)\n{\n    show(p);\n    more(p);\n}\n"
    new = "int f(char *p, int on)\n{\n    if (on)\n    {\n        show(p);\n        more(p);\n    }\n}\n"
    guard = "\n{\n", "\n{\n    if (!p)\n        return 0;\n"
    assert suggested(old, edit(old, *guard), new, "a.c")[1] is None


def test_a_moved_include_follows_a_neighbour_that_left_a_lookalike():
    top, ours = "#ifdef CONFIG\n#include <config.h>\n#endif\n", "#include <argp.h>\n"
    block = 'extern "C" {\n#include "print_version.h"\n#include "system_calls.h"\n}\n'
    lookalike = '#define GNU\nextern "C" {\n#include <sched.h>\n}\n'
    first, rest = ("".join(f"int {name}_{n}(void);\n" for n in range(9)) for name in ("early", "late"))
    old, patched = top + block + first + ours + rest, top + ours + block + first + rest
    _, files = suggested(old, patched, top + lookalike + first + ours + rest + block, "a.h")
    assert files == {"a.h": top + lookalike + first + rest + ours + block}


def test_a_field_stays_when_the_method_below_it_is_gone():
    gone = "    void setUrl(String url) {\n        this.url = url;\n    }\n\n"
    old = f"class A {{\n    int first = 1;\n\n{gone}    void last() {{\n    }}\n}}\n"
    patch = "--- a/A.java\n+++ b/A.java\n@@ -3,2 +3,4 @@\n \n+    String alias;\n+\n     void setUrl(String url) {\n"
    new = {"A.java": edit(old, gone, "")}
    report = carry(series_of(patch), "new", Releases(old={"A.java": old}, new=new), accept=["1.patch"])
    assert report.patches[0].suggestion
    assert gnu_result(new, report.carried.patches) == {"A.java": edit(old, gone, "    String alias;\n\n")}


def test_edited_code_is_followed_to_another_file():
    rest = "".join(f"int unrelated_{n} = {n};\n" for n in range(9))
    code = (
        "void greet(int fd)\n{\n    wait_for_peer(fd);\n    send_banner(fd, VERSION, 1);\n    flush_output(fd);\n"
        "    note_greeting(fd);\n}\n"
    )
    moved = edit(code, "(fd, VERSION", "(out, VERSION")
    old, new = {"a.c": rest + code}, {"a.c": rest, "b.c": moved}
    report, files = suggested(old, {"a.c": edit(rest + code, ", 1)", ", 0)")}, new, None)
    assert files == new | {"b.c": edit(moved, ", 1)", ", 0)")}
    assert reason_text(report.suggestion.how).startswith("Followed code that moved to b.c")
    assert suggested(old, {"a.c": edit(rest + code, ", 1)", ", 0)")}, new | {"c.c": moved}, None)[1] is None


@pytest.mark.parametrize(("gone", "is_suggested"), [("guide.md", True), ("tool.c", False)])
def test_only_text_that_upstream_removed_is_left_out(gone, is_suggested):
    old = {"main.c": FRAMES["c"] % "    open(LOCAL);", gone: "first\nread(LOCAL)\nlast\n"}
    patched = {name: edit(text, "LOCAL", "ETC") for name, text in old.items()}
    _, files = suggested(old, patched, {"main.c": old["main.c"]}, None)
    assert files == ({"main.c": patched["main.c"]} if is_suggested else None)


class TestAboveAPendingPatch:
    OLD = FRAMES["c"] % "    make(root, name, 0666);"
    FIRST = edit(OLD, "0666", "0600")

    def carried(self, second, upstreams=("(root,", "(base,"), accept=()):
        self.new = {"main.c": edit(self.OLD, *upstreams)}
        series = series_of(diff(self.OLD, self.FIRST), diff(self.FIRST, edit(self.FIRST, *second)))
        return carry(series, "new", Releases(old={"main.c": self.OLD}, new=self.new), accept=accept)

    def test_a_suggestion_builds_on_the_one_beneath(self):
        second = self.carried(("name", "safe")).patches[1]
        assert (second.status, second.suggestion.needs) == (Status.BLOCKED, ("1.patch",))
        report = self.carried(("name", "safe"), accept=["1.patch", "2.patch"])
        assert report.patches[1].refreshed == second.suggestion.content
        assert "make(base, safe, 0600)" in gnu_result(self.new, report.carried.patches)["main.c"]

    def test_it_cannot_be_accepted_alone(self):
        with pytest.raises(UsageError, match=r"builds on that for 1\.patch"):
            self.carried(("name", "safe"), accept=["2.patch"])

    def test_there_is_none_if_it_edits_lines_that_have_no_suggestion(self):
        assert [patch.suggestion for patch in self.carried(("name", "safe"), ("0666", "0644")).patches] == [None, None]


TWO_PLACES = FRAMES["c"] % ("    wait(root, 10);\n    a();\n" + "\n" * 8 + "    b();\n    make(root, 0666);")


def test_a_conflict_that_only_adjoins_a_pending_patch_does_without_it():
    old = TWO_PLACES
    first = edit(old, "10);", "20);\n    trace_all();")
    new, second = edit(old, "10", "30", "e(root", "e(at"), ("    a();", "    sync();\n    a();", "0666", "0600")
    series = series_of(diff(old, first), diff(first, edit(first, *second)))
    report = carry(series, "new", Releases(old={"main.c": old}, new={"main.c": new}), accept=["2.patch"])
    assert gnu_result({"main.c": new}, report.carried.patches[1:]) == {"main.c": edit(new, *second)}


def test_the_removal_of_a_pending_patchs_line_is_not_left_out():
    old = TWO_PLACES
    first, new = (
        edit(old, "10", "20", "    a();", "    a();\n    trace_all();"),
        edit(old, "10", "30", "e(root", "e(at"),
    )
    series = series_of(diff(old, first), diff(first, edit(first, "    trace_all();\n", "", "0666", "0600")))
    assert carry(series, "new", Releases(old={"main.c": old}, new={"main.c": new})).patches[1].suggestion is None


def test_a_commands_result_that_no_longer_applies_is_not_offered():
    old, patched, new, merged = (FRAMES["c"] % side for side in LIKELY["words"][1:])
    series = series_of(diff(old, patched))
    stale = replace(series.patches[0], attempts=(Attempt("tool", "new", diff(old, patched).encode()),))
    releases = Releases(old={"main.c": old}, new={"main.c": new})
    report = carry(replace(series, patches=(stale,)), "new", releases, accept=["1.patch"])
    assert gnu_result({"main.c": new}, report.carried.patches) == {"main.c": merged}


def test_an_accepted_patch_is_not_dropped_with_the_superseded():
    block = "#ifdef HAVE_{0}\n#include <{0}.h>\n#endif\n"
    old = "#include <first.h>\n"
    series = series_of(diff(old, old + block.format("acl")))
    releases = Releases(old={"main.c": old}, new={"main.c": old + block.format("net")})
    report = carry(series, "new", releases, Drops(superseded=True), ["1.patch"])
    assert [patch.status for patch in report.patches] == [Status.MERGED]
