"""Finds a key, macro, label or function that a patch defines and upstream now defines too."""

import re
from functools import lru_cache

from patchbot import lazy
from patchbot.engine.language import DEFINITION, KEYWORDS, C, Kind, Language
from patchbot.engine.lines.text import FileText, has_substance

HAS_FIELDS = lazy.regex(rb"(?i)\b(?:struct|table|interface)\b")
MAX_HEAD = 200


@lru_cache(maxsize=2**12)
def defined_by(key: bytes, fields: bool = False) -> bytes | None:
    """What a line seems to define. Among `fields`, the first of several words will do."""
    found = re.match(DEFINITION, key[:MAX_HEAD]) or (re.match(rb"([\w.-]+)[ \t(]", key) if fields else None)
    name = next(filter(None, found.groups())) if found else None
    return name if name and name not in KEYWORDS and has_substance(name) else None


def is_defined_twice(
    name: bytes, index: int, old: FileText, new: FileText, merged: FileText, language: Language
) -> bool:
    """Whether this line of the merged file has a rival of upstream's, under the same heading."""
    if not _is_definition(merged, index, language):
        return False
    was, now, both = (_definitions(name, text, language) for text in (old, new, merged))
    syntax, is_macro = merged.syntax(language), merged.keys[index].startswith(b"#")
    owners = {line: None if is_macro else next(syntax.parents(line), None) for line in (index, *both)}
    rivals = [merged.keys[line] for line in both if line != index and owners[line] == owners[index]]
    is_new = all(new.count(key) > old.count(key) for key in rivals)
    return len(now) > len(was) and bool(rivals) and is_new and (len(rivals) == 1 or not was)


def _definitions(name: bytes, text: FileText, language: Language) -> list[int]:
    lines = (index for index in dict.fromkeys(text.lines_with(name)) if defined_by(text.keys[index], True) == name)
    return [index for index in lines if _is_definition(text, index, language)]


def _is_definition(text: FileText, index: int, language: Language) -> bool:
    """A function may well assign to a variable twice, and a script may run a command twice."""
    syntax, key = text.syntax(language), text.keys[index]
    code, found = syntax.code(index), re.match(DEFINITION, key[:MAX_HEAD])
    parent = next(map(syntax.code, syntax.parents(index)), b"")
    if not code or not language.is_code or HAS_FIELDS.search(parent):
        return bool(code)
    if not found:
        is_function = language is C and text.lines[index][:1].isalpha() and b"(" in code and not code.endswith(b";")
        return is_function or (language.kind is Kind.UNKNOWN and len(key.split()) == 2)
    is_item = code.endswith(b",") and code.count(b"(") == code.count(b")")
    return is_item or not (parent and found["key"] and b"=" in code.replace(b"=>", b""))
