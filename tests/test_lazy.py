import re
from importlib import import_module
from pathlib import Path

import pytest

import patchbot
from patchbot import lazy

PACKAGE = Path(patchbot.__file__).parent


def test_a_pattern_is_compiled_at_its_first_use():
    damaged = lazy.regex("(")
    assert damaged.pattern == "("
    with pytest.raises(re.error):
        damaged.match("")
    assert lazy.regex(rb"a(.)", re.IGNORECASE).findall(b"Ab ac") == [b"b", b"c"]


def test_every_lazy_constant_compiles_and_none_is_given_to_a_function_of_re():
    """Neither would show before the line runs, and mypy sees only a pattern."""
    seen = 0
    for path in PACKAGE.rglob("*.py"):
        source = path.read_text()
        given = set(re.findall(r"\bre\.\w+\(\s*([A-Z_]+),", source))
        if given or "lazy.regex(" in source:
            module = import_module(".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts))
            for name, value in vars(module).items():
                if isinstance(value, type(lazy.regex(""))):
                    assert value.groups >= 0 and name not in given, f"{path}: {name}"
                    seen += 1
    assert seen
