"""Stand-ins for what only a build could tell.

An expansion that cannot be done leaves a stand-in in the text. It travels through definitions like any other word,
and becomes an error only where the value is needed. It holds its reason in hex, so that nothing takes it for syntax.
"""

import zlib

from patchbot import lazy
from patchbot.errors import UsageError

MARK = "\0"
STAND_IN = lazy.regex(r"\0[0-9a-f]{8}((?:[0-9a-f]{2})*)\0")
LONGEST_QUOTE = 60


def stand_in(line: int, source: str, depends_on: str = "") -> str:
    """Two stand-ins for one piece of `source` differ where `depends_on` does."""
    quote = " ".join(STAND_IN.sub("…", source).split())
    quote = quote if len(quote) <= LONGEST_QUOTE else f"{quote[:LONGEST_QUOTE]}…"
    digest = zlib.crc32(depends_on.encode(errors="replace"))
    return f"{MARK}{digest:08x}{f'`{quote}` on line {line}'.encode(errors='replace').hex()}{MARK}"


def is_known(text: str) -> bool:
    return MARK not in text


def doubt(text: str) -> str:
    """The end of a sentence that says why the text is not known."""
    match = STAND_IN.search(text)
    cause = bytes.fromhex(match[1]).decode() if match else "a macro"
    return f"depends on {cause}, which only a build can tell. Give its value under `variables`"


def known(text: str, subject: str) -> str:
    if not is_known(text):
        raise UsageError(f"{subject} {doubt(text)}.")
    return text
