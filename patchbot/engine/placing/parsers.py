"""The languages for which an exact parser is at hand. Nothing is run, and each is imported only when needed."""

import warnings
from collections import deque

from patchbot.engine.lines.text import FileText

MAX_PARSED = 2**20


def parser_refuses(path: str, text: FileText) -> bool:
    parse = PARSERS.get(path.rpartition(".")[2])
    if parse is None or len(text.content) > MAX_PARSED:
        return False
    try:
        parse(text.content)
    except Exception:  # Each has errors of its own, and Python's include running out of stack.
        return True
    return False


def _python(content: bytes) -> None:
    with warnings.catch_warnings(action="ignore"):
        compile(content, "", "exec", dont_inherit=True)


def _json(content: bytes) -> None:
    import json

    json.loads(content)


def _toml(content: bytes) -> None:
    import tomllib

    tomllib.loads(content.decode("utf-8-sig"))


def _yaml(content: bytes) -> None:
    import yaml

    deque(yaml.compose_all(content, yaml.SafeLoader), maxlen=0)


def _xml(content: bytes) -> None:
    from xml.parsers.expat import ParserCreate

    ParserCreate().Parse(content, True)


PARSERS = {"py": _python, "json": _json, "toml": _toml, "yaml": _yaml, "yml": _yaml, "xml": _xml}
