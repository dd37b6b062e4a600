"""Why a build failed.

Logs are full of trouble that did no harm. So a sign of trouble counts only when a tool stops soon after it, or the
log ends, with no test passing in between; and a stage that finishes clears all that came before.
"""

import re
from collections import defaultdict

from patchbot.buildlog import Cause, Quote
from patchbot.logs.signs import CAUSES, LOOPBACK, MENTION_AFTER, MENTION_BEFORE, SIGNS, Sign, Trouble
from patchbot.logs.text import messages

REACH = 100
"""After this many lines without trouble, the build has evidently gone on."""
MAX_QUOTES = 5
MARGIN = 200
"""How many characters of a long line to keep on each side of a sign."""


class CauseReader:
    def __init__(self) -> None:
        self.compiler_errors: list[Quote] = []
        """The first ones, whether or not anything stopped for them."""
        self._line = 1
        self._troubled_at = 0
        self._stopped_at = 0
        self._suspected: defaultdict[Trouble, list[Quote]] = defaultdict(list)
        self._confirmed: defaultdict[Trouble, list[Quote]] = defaultdict(list)

    def read(self, block: str) -> None:
        counted = 0
        for match, sign in messages(block, SIGNS):
            self._advance(block.count("\n", counted, match.start()))
            counted = match.start()
            self._take(sign, match)
        self._advance(block.count("\n", counted))

    def verdict(self) -> tuple[Cause, tuple[Quote, ...]]:
        self._confirm()
        for trouble, cause in CAUSES.items():
            if deciding := self._confirmed[trouble]:
                quotes = {quote.line: quote for quote in [*self._confirmed["stopped"][:1], *deciding]}
                return cause, tuple(sorted(quotes.values()))
        return "none", ()

    def _advance(self, lines: int) -> None:
        self._line += lines
        if self._line > self._troubled_at + REACH:
            self._suspected.clear()

    def _take(self, sign: Sign, match: re.Match[str]) -> None:
        before, after = _around(match)
        if sign == "finished":
            self._confirmed.clear()
            self._suspected.clear()
        elif sign == "passed":
            self._suspected.clear()
        elif not (MENTION_BEFORE.search(before) or MENTION_AFTER.search(after)):
            self._troubled_at = self._line
            quote = Quote(self._line, f"{before}{match[0]}{after}".strip())
            is_local = sign == "network" and LOOPBACK.search(quote.text)
            _add(self._suspected["error" if is_local else sign], quote)
            if sign == "source":
                _add(self.compiler_errors, quote)
            if sign == "stopped":
                self._stopped_at = self._line
            if self._stopped_at == self._line:  # A stop may give its reason later on the same line.
                self._confirm()

    def _confirm(self) -> None:
        for trouble, quotes in self._suspected.items():
            for quote in quotes:
                _add(self._confirmed[trouble], quote)
        self._suspected.clear()


def _add(quotes: list[Quote], quote: Quote) -> None:
    if len(quotes) < MAX_QUOTES and quote not in quotes:
        quotes.append(quote)


def _around(match: re.Match[str]) -> tuple[str, str]:
    """The rest of the match's line, before and after it."""
    *earlier, before = match.string[max(0, match.start() - MARGIN) : match.start()].rsplit("\n", 1)
    after, ended, _ = match.string[match.end() : match.end() + MARGIN].partition("\n")
    cut_before, cut_after = not earlier and len(before) == MARGIN, not ended and len(after) == MARGIN
    return "…" * cut_before + before, after + "…" * cut_after
