"""`NAME.hash`: the checksums of a package's downloads and licence files, under comments on where they came from."""

from collections.abc import Iterable

from patchbot import lazy
from patchbot.recipes.core.description import Checksum
from patchbot.recipes.core.spans import Span
from patchbot.recipes.text import Text

ENTRY = lazy.regex(r"\s*(\w+)\s+(\w+)\s+(\S.*)")


class Hashes:
    """Each mapping is by the name of the hashed file."""

    def __init__(self, texts: Iterable[Text]) -> None:
        self.checksums: dict[str, list[Checksum]] = {}
        self.names: dict[str, list[Span]] = {}
        self.comments: dict[str, list[Span]] = {}
        for text in texts:
            above: list[Span] = []
            for line in text.lines():
                span = Span.of_line(text, line)
                if line.text.lstrip().startswith("#"):
                    above.append(span)
                elif entry := ENTRY.fullmatch(line.text.rstrip()):
                    self.checksums.setdefault(entry[3], []).append(Checksum(entry[1], span.part(*entry.span(2))))
                    self.names.setdefault(entry[3], []).append(span.part(*entry.span(3)))
                    self.comments.setdefault(entry[3], []).extend(above)
                    above = []
