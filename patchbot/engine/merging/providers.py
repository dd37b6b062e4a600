"""The files from which another gets its names."""

import os
import re
from collections.abc import Iterable

from patchbot.engine.lines.syntax import is_braced, is_program
from patchbot.engine.lines.text import Text
from patchbot.engine.merging.drift import Drift

INCLUDE = re.compile(rb'include[ \t]*["<][./]*([^">\n]+)')
IMPORT = re.compile(rb"(?m)^[ \t]*(?:from|import) +\.*([\w.]+)")
FEW_HEADERS = 10


def providers(path: str, texts: Iterable[Text], drift: Drift) -> list[str]:
    """Those that the texts of a file include or import, and that upstream changed or removed."""
    if not is_program(path) or drift.old is drift.new:
        return []
    if is_braced(path) and 0 < len(drift.altered_headers) <= FEW_HEADERS:
        return drift.altered_headers  # Any of them may reach the file through another.
    if is_braced(path):
        names = [name for text in texts for name in INCLUDE.findall(text.content)]
    else:
        names = [module.replace(b".", b"/") + b".py" for text in texts for module in IMPORT.findall(text.content)]
    return [other for name in dict.fromkeys(names) for other in drift.altered_files(os.fsdecode(name))]
