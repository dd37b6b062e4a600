"""The function, type or section that a line belongs to, told by indentation alone so that any language will do."""

import re

from patchbot.engine.text import Text, indent_width

MAX_SCOPE_LINES = 3000
CONTROL = rb"(?:if|else|elif|elsif|for|foreach|while|until|do|switch|case|try|catch|except|with|return|match|sizeof)\b"
DEFINITION = re.compile(
    rb"(?:[\w()]+\s+)*?(?:def|fn|func|function|sub|class|struct|union|enum|impl|trait|module)\s+"
    rb"(?:\([^()]*\)\s*)?(?P<keyword>\w+)(?![\w\s*&]*[\w*]\s*[(\[=])"
    rb"|(?!%s)(?:[\w:<>,\[\]]+[\s*&]+)*\**(?P<call>[\w:~]+)\s*\(" % CONTROL
)
TOP_LEVEL = re.compile(rb"(?!%s)(?:[\w.$%%/-]+[\s*]+)*(?P<name>[\w.$%%/-]+)(?:\[\w*\])*\s*(?::|=?\s*\{|=$)" % CONTROL)
SECTION = re.compile(rb"\[+[\w .:\"/-]+\]+$")
PASSED_OVER = re.compile(rb"$|#|/[*/]|\*[\s/]|\*$|.*;$")
LABEL = re.compile(rb"\w+:$")


def scope_at(text: Text, index: int) -> bytes | None:
    """The name of the innermost definition around a line. A definition's own first line is inside it."""
    if not 0 <= index < len(text):
        return None
    limit = _depth(text, index) + 1
    label = None
    for above in range(index, max(index - MAX_SCOPE_LINES, -1), -1):
        key = text.keys[above]
        if SECTION.match(text.lines[above].rstrip()):
            return key
        if limit == 0 and key.startswith((b"}", b"{")):
            break
        if limit == 0 or PASSED_OVER.match(key) or (width := indent_width(text.lines[above])) >= limit:
            continue
        if width == 0 and LABEL.match(key):  # A heading in make or YAML, but in C the function goes on above it.
            label = label or key
            continue
        if key.startswith((b"{", b")")) or (above == index and key.startswith(b"}")):
            limit = width + 1
            continue
        if label and width == 0 and not key.endswith((b")", b"{", b",")):
            return label
        if name := _defined_at(text, above, width):
            return name
        limit = width
    return label


def has_scope(text: Text, name: bytes) -> bool:
    return name in text.content and any(scope_at(text, i) == name for i, key in enumerate(text.keys) if name in key)


def same_scope(old: Text, old_index: int, new: Text, new_index: int) -> bool:
    """Also true where the one was renamed to the other."""
    was, now = scope_at(old, old_index), scope_at(new, new_index)
    return was == now or not ((was and has_scope(new, was)) or (now and has_scope(old, now)))


def _depth(text: Text, index: int) -> int:
    """Blank lines, labels and preprocessor lines are as deep as the code that follows them."""
    for line in text.lines[index : index + 20]:
        if line.strip() and not line.startswith(b"#") and not LABEL.match(line.rstrip()):
            return indent_width(line) or int(line.startswith(b"}"))
    return 0


def _defined_at(text: Text, index: int, width: int) -> bytes | None:
    key = text.keys[index][:200]
    if found := DEFINITION.match(key):
        # Inside a function, `name(` starts a call, unless a type stands before it and a body follows.
        if found["keyword"] or width == 0 or (found.start("call") and key.endswith(b"{")):
            return found["keyword"] or found["call"]
    elif width == 0 and (found := TOP_LEVEL.match(key)):
        return found["name"]
    return None
