"""Fits a document into GitHub's limit: everything in brief first, then as much detail as there is room for."""

from collections.abc import Sequence

from msgspec import Struct

from patchbot.render.markdown.text import paragraphs

LIMIT = 65_000
"""In bytes, of which a text never has fewer than it has characters, however GitHub counts those."""
OMISSION = "*… and {} more, for which there is no room here.*"


class Section(Struct, frozen=True):
    opening: str
    items: Sequence[Sequence[str]] = ()
    """Most important first. Each item comes in one or more forms, from the briefest to the fullest."""
    closing: str = ""
    separator: str = "\n"
    weight: int = 1
    """Its share of the room, should there be too little even for the briefest forms."""


def fit(sections: Sequence[Section], limit: int = LIMIT) -> str:
    """Openings and closings are always kept."""
    room = limit - sum(_size(section.opening) + _size(section.closing) + _size(OMISSION) + 8 for section in sections)
    shown = [[forms[0] for forms in section.items] for section in sections]
    sizes = [sum(map(_size, items)) for items in shown]
    detail = sum(_size(forms[-1]) - _size(forms[0]) for section in sections for forms in section.items)
    while any(sizes) and sum(sizes) > room - min(detail, room // 4):
        longest = max(range(len(sections)), key=lambda index: sizes[index] / sections[index].weight)
        sizes[longest] -= _size(shown[longest].pop())
    room -= sum(sizes)

    for level in range(1, max((len(forms) for section in sections for forms in section.items), default=0)):
        for section, items in zip(sections, shown, strict=True):
            for index, forms in enumerate(section.items[: len(items)]):
                if level < len(forms) and (growth := _size(forms[level]) - _size(items[index])) <= room:
                    items[index] = forms[level]
                    room -= growth
    return paragraphs(*map(_joined, sections, shown))


def _joined(section: Section, items: list[str]) -> str:
    omitted = len(section.items) - len(items)
    listed = section.separator.join([section.opening, *items])
    return paragraphs(listed, OMISSION.format(omitted) if omitted else None, section.closing)


def _size(part: str) -> int:
    return len(part.encode()) + 2  # With the line breaks that follow it.
