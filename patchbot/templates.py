"""Tags, URLs and folders that hold `{version}` or a part of it."""

import re
from collections.abc import Callable
from functools import partial

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.regexes import full_match

PLACEHOLDER = lazy.regex(r"\{(\w*)\}")
SEPARATORS = {"version": ".", "version_underscores": "_", "version_dashes": "-"}
PARTS = ("major", "minor", "micro")
MAX_NAME_LENGTH = 255
EXTENSION = "{extension}"
"""Ends the template of an archive that may be compressed in any way."""
EXTENSIONS = (".tar.gz", ".tar.xz", ".tar.bz2", ".tar.zst", ".tgz", ".zip")
FOLDER = "{folder}"
"""In the address of an archive: a folder that is named after the version, or after its first numbers."""
FOLDERS = ("{version}", "{major}.{minor}.{micro}", "{major}.{minor}", "{major}")


def check_template(setting: str, template: str) -> None:
    template = template.replace(EXTENSION, "") if setting in ("archive", "signature") else template
    template = template.replace(FOLDER, "") if setting == "archive" else template
    known = [*SEPARATORS, *PARTS]
    for name in PLACEHOLDER.findall(template):
        if name not in known:
            choices = ", ".join(f"{{{choice}}}" for choice in known)
            raise UsageError(f"upstream {setting} holds {{{name}}}, which is none of {choices}")
    if not PLACEHOLDER.search(template):
        raise UsageError(f"upstream {setting} must hold {{version}}, or every release would be the same")


def version_parts(version: str) -> dict[str, str]:
    """What each placeholder stands for. A part that the version lacks is 0."""
    values = {name: version.replace(".", separator) for name, separator in SEPARATORS.items()}
    return values | dict(zip(PARTS, [*re.split(r"[._-]", version), "0", "0"], strict=False))


def expand(template: str, version: str) -> str:
    values = version_parts(version)
    return PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), template)


def matcher(template: str) -> Callable[[str], str | None]:
    """The reverse of `expand`: a function from a name to its version, or to None where the name does not fit."""
    pattern = ""
    for index, piece in enumerate(PLACEHOLDER.split(template)):
        if index % 2 == 0:
            pattern += re.escape(piece)
        elif f"(?P<{piece}>" in pattern:
            pattern += f"(?P={piece})"
        else:
            pattern += rf"(?P<{piece}>[^\d/]*\d[^/]*)" if piece in SEPARATORS else rf"(?P<{piece}>\d[^\W_]*)"
    compiled = re.compile(pattern)
    # Each placeholder multiplies the ways in which a name can fail to fit.
    fits = compiled.fullmatch if compiled.groups <= len(PARTS) else partial(full_match, pattern)

    def version_in(name: str) -> str | None:
        if len(name) > MAX_NAME_LENGTH or not (match := fits(name)):
            return None
        found = match.groupdict()
        whole = [found[key].replace(separator, ".") for key, separator in SEPARATORS.items() if key in found]
        return whole[0] if whole else ".".join(found[part] for part in PARTS if part in found)

    return version_in
