"""Small sources that many tests vary."""

from tests.engine.world import edit


def lines(count, start=1):
    return "".join(f"line {number}\n" for number in range(start, start + count))


def function(name, body):
    return f"static int {name}(struct ctx *c, size_t len)\n{{\n{body}}}\n\n"


TOY = lines(40)
BODY = "\tchar *buf;\n\tint rc;\n\n\tbuf = malloc(len);\n\trc = fill(c, buf, len);\n"
BODY += "\tconsume(c, buf);\n\tfree(buf);\n\treturn rc;\n"
CHECK = "\tif (buf == NULL)\n\t\treturn -ENOMEM;\n"
OTHER = function("other", '\tlog_it(c, "other");\n\tc->count += len;\n\tflush_all(c);\n\treturn 0;\n')
READ = function("read_a", BODY)


def before_fill(added, source=READ):
    return edit(source, "\trc = fill", added + "\trc = fill")


FIXED = before_fill(CHECK)


def at_20(text):
    return edit(TOY, "line 20\n", text)


MANY = {f"lib/m{number:02}.c": f"int other_{number};\n" for number in range(60)}
MOVED_AMONG_MANY = MANY | {"lib/compress.c": "/* new */\n" + READ + OTHER}
