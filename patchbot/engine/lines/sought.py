"""Finds lines among thousands of files."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import chain, filterfalse

from patchbot.engine.lines.text import HUGE, FileText


class SoughtLines:
    """An index of only the keys that are expected to be asked for. Any other is found too, file by file."""

    def __init__(self, keys: Iterable[bytes] = ()) -> None:
        self._holders: dict[bytes, list[FileText]] = {key: [] for key in keys}
        self._keys = set(self._holders)
        self._indexed: set[FileText] = set()

    def holding(self, key: bytes, texts: Mapping[str, FileText]) -> dict[str, FileText]:
        if key not in self._keys:
            return {path: text for path, text in texts.items() if key in text.glimpse() and text.has_line(key)}
        self._index(texts.values())
        holders = set(self._holders[key])
        return {path: text for path, text in texts.items() if text in holders}

    def sharing(self, keys: set[bytes], more_than: float, texts: Mapping[str, FileText]) -> dict[str, FileText]:
        """At least those of the texts that have more than so many of the keys."""
        if not keys <= self._keys:
            return dict(texts)
        self._index(texts.values())
        counts = Counter(chain.from_iterable(map(self._holders.__getitem__, keys)))
        return {path: text for path, text in texts.items() if counts.get(text, 0) > more_than}

    def _index(self, texts: Collection[FileText]) -> None:
        for text in filterfalse(self._indexed.__contains__, texts):
            self.read(text)

    def read(self, text: FileText) -> bytes:
        """Its content, indexed on the way."""
        content = text.glimpse()
        if text not in self._indexed:
            keys = text.keys if text.size > HUGE else map(bytes.strip, content.split(b"\n"))
            for key in self._keys.intersection(keys):
                self._holders[key].append(text)
            self._indexed.add(text)
        return content
