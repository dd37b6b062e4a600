"""The macros of rpm and of Fedora that bear on sources and patches. Each gives None where it cannot tell."""

import posixpath
import re
from collections.abc import Callable
from typing import Protocol

from patchbot import lazy
from patchbot.recipes.rpm.unknown import is_known

BUILD_FOLDER = "/BUILD"
ECHO = lazy.regex(
    r"""echo\ +(['"]?)(?P<word>\w[\w.~+-]*)\1\ *\|\ *
        (?: cut\ +-d\ ?(['"]?)\.\3\ +-f\ ?(?=-?[1-9])(?P<first>[1-9])?(?:(?:-|(?<=1),(?=2))(?P<last>[1-9]))?
          | tr\ +(['"]?)(?P<old>[._~-])\6\ +(['"]?)(?P<new>[._-])\8 )""",
    re.VERBOSE,
)


class MacroScope(Protocol):
    def has(self, name: str) -> bool | None: ...

    def value(self, name: str) -> str: ...

    def expand(self, text: str) -> str: ...


def _test(prefix: str, wanted: bool) -> Callable[[MacroScope, str], str | None]:
    def test(scope: MacroScope, name: str) -> str | None:
        has = scope.has(prefix + name.strip()) if is_known(name) else None
        return None if has is None else str(int(has == wanted))

    return test


def _of_text(function: Callable[[str], str]) -> Callable[[MacroScope, str], str | None]:
    return lambda _, text: function(text) if is_known(text) else None


def _first(scope: MacroScope, *names: str) -> str:
    return next(filter(None, map(scope.value, names)), "")


def _pypi_source(scope: MacroScope, arguments: str) -> str:
    """The index's address is the user's to configure, so this is only one that `origin` knows for it."""
    given = arguments.split()
    defaults = _first(scope, "srcname", "pypi_name", "name"), scope.value("version").replace("~", ""), "tar.gz"
    name, version, extension = [*given, *defaults[len(given) :]][:3]
    return f"pypi:{name}/{name}-{version}.{extension}"


def _crates_source(scope: MacroScope, arguments: str) -> str:
    given = arguments.split()
    defaults = _first(scope, "crate", "name"), _first(scope, "crate_version", "version").replace("~", "-")
    name, version = [*given, *defaults[len(given) :]][:2]
    return f"crate:{name}/{name}-{version}.crate"


def _forge_source(scope: MacroScope, _: str) -> str | None:
    """For GitHub and GitLab."""
    url = scope.value("forgeurl") or "/".join(["https:/", *scope.value("goipath").split("/")[:3]])
    if not (match := re.fullmatch(r"https://(github\.com|gitlab\.[^/]+)/.*/([^/]+?)(?:\.git)?/?", url)):
        return None
    url, name, chosen = url[: match.end(2)], match[2], _first(scope, "tag", "commit", "branch")
    version = scope.value("version")
    if match[1] == "github.com":
        label = re.sub(r"^v(?=\d)", "", chosen or version).replace("/", "-")
        return f"{url}/archive/{chosen or f'v{version}'}/{name}-{label}.tar.gz"
    return f"{url}/-/archive/{chosen or version}/{name}-{chosen or version}.tar.bz2"


def _version_no_tilde(scope: MacroScope, separator: str) -> str:
    return scope.value("version").replace("~", separator.strip() or "-")


def shell_output(command: str) -> str | None:
    """What the two commands with which specs commonly reshape a version would print. Nothing is run."""
    tool, redirected, word = command.partition("<<<")
    if not (match := ECHO.fullmatch((f"echo {word}|{tool}" if redirected else command).strip())):
        return None
    if match["old"]:
        return match["word"].replace(match["old"], match["new"])
    first, last = int(match["first"] or 1), int(match["last"] or match["first"])
    return ".".join(match["word"].split(".")[first - 1 : last]) if "." in match["word"] else match["word"]


MACROS: dict[str, Callable[[MacroScope, str], str | None]] = {
    "nil": lambda _, __: "",
    "expand": lambda scope, text: scope.expand(text),
    "with": _test("with_", True),
    "without": _test("with_", False),
    "defined": _test("", True),
    "undefined": _test("", False),
    "lower": _of_text(str.lower),
    "upper": _of_text(str.upper),
    "basename": _of_text(posixpath.basename),
    "shrink": lambda _, text: " ".join(text.split()),
    "S": lambda scope, number: scope.value(f"SOURCE{number}") or None,
    "_sourcedir": lambda _, __: ".",
    "_builddir": lambda _, __: BUILD_FOLDER,
    "builddir": lambda _, __: BUILD_FOLDER,
    "pypi_source": _pypi_source,
    "crates_source": _crates_source,
    "forgesource": _forge_source,
    "gosource": _forge_source,
    "version_no_tilde": _version_no_tilde,
}
