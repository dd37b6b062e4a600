"""The lines of a file so large that an object for each would not fit in memory."""

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, chain, compress
from operator import eq
from typing import NamedTuple, overload

from patchbot.diff import split_lines
from patchbot.engine.lines.keys import Keys

CHUNK = 2**16
CHUNKS_KEPT_SPLIT = 8
LINES_PER_BUCKET = 1000


class Chunk(NamedTuple):
    """Whole lines."""

    content: bytes | memoryview
    size: int


def chunks_of(content: bytes) -> Iterator[Chunk]:
    start = 0
    while start < len(content):
        end = content.find(b"\n", start + CHUNK) + 1 or len(content)
        yield Chunk(memoryview(content)[start:end], content.count(b"\n", start, end - 1) + 1)
        start = end


class ChunkedLines(Sequence[bytes]):
    """Reads as a list does, and splits only the chunks that it is asked about."""

    def __init__(self, chunks: Iterable[Chunk], stripped: bool = False) -> None:
        self.chunks = chunks = list(chunks)
        self._starts = [0, *accumulate(chunk.size for chunk in chunks)]

        @lru_cache(CHUNKS_KEPT_SPLIT)
        def split(number: int) -> list[bytes]:
            lines = split_lines(bytes(chunks[number].content))
            return list(map(bytes.strip, lines)) if stripped else lines

        self._split = split

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[bytes]:
        return chain.from_iterable(map(self._split, range(len(self.chunks))))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and all(map(eq, self, other))

    @overload
    def __getitem__(self, index: int) -> bytes: ...
    @overload
    def __getitem__(self, index: slice) -> list[bytes]: ...
    def __getitem__(self, index: int | slice) -> bytes | list[bytes]:
        wanted = range(len(self))[index]
        if isinstance(wanted, int):
            number = bisect_right(self._starts, wanted) - 1
            return self._split(number)[wanted - self._starts[number]]
        if wanted.step != 1:
            return [self[one] for one in wanted]
        return list(chain.from_iterable(self._split(n)[part] for n, part in self._parts(wanted.start, wanted.stop)))

    def edited(self, edits: Iterable[tuple[int, int, Sequence[bytes]]]) -> "ChunkedLines":
        """Shares the chunks that the edits leave alone."""
        chunks, done = [], 0
        for start, end, added in (*edits, (len(self), len(self), ())):
            for number, part in self._parts(done, start):
                is_whole = part.stop - part.start == self.chunks[number].size
                chunks.append(self.chunks[number] if is_whole else _joined(self._split(number)[part]))
            chunks.append(_joined(added))
            done = end
        return ChunkedLines(chunk for chunk in chunks if chunk.size)

    def _parts(self, start: int, end: int) -> Iterator[tuple[int, slice]]:
        """The chunks that hold these lines, and which of its lines each gives."""
        number = bisect_right(self._starts, start) - 1
        while start < end:
            first, following = self._starts[number : number + 2]
            yield number, slice(start - first, min(end, following) - first)
            number, start = number + 1, following


def _joined(lines: Sequence[bytes]) -> Chunk:
    return Chunk(b"".join(lines), len(lines))


class HashedKeys(Keys):
    """Takes 12 bytes for each line: its hash and its index."""

    def __init__(self, keys: Sequence[bytes]) -> None:
        super().__init__(keys, {})
        self._buckets = buckets = [(array("q"), array("I")) for _ in range(len(keys) // LINES_PER_BUCKET + 1)]
        for index, hashed in enumerate(map(hash, keys)):
            hashes, indexes = buckets[hashed % len(buckets)]
            hashes.append(hashed)
            indexes.append(index)
        self.count = lru_cache(2**12)(lambda key: buckets[hash(key) % len(buckets)][0].count(hash(key)) or None)

    def place(self, key: bytes, expected: int = 0) -> int:
        return self.places(key)[0]

    def places(self, key: bytes) -> list[int]:
        hashes, indexes = self._buckets[hash(key) % len(self._buckets)]
        return list(compress(indexes, map(hash(key).__eq__, hashes)))
