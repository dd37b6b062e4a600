"""The edit of `Version`. Each candidate is read back, as patches must never outrun the source that is built."""

import re
from collections.abc import Iterator

from patchbot.errors import UsageError
from patchbot.recipes.changes import packaged_version
from patchbot.recipes.origin import fill, url_template
from patchbot.recipes.probing import check_version
from patchbot.recipes.rpm.pieces import Piece, pieces_of
from patchbot.recipes.rpm.source import COMMIT
from patchbot.recipes.rpm.spec import Spec
from patchbot.recipes.rpm.unknown import is_known, known
from patchbot.recipes.text import Replacement

MAX_COPIES = 4


def with_version(spec: Spec, old: str, new: str) -> Spec:
    check_version(new)
    tag, source = spec.tags.get("version"), spec.source(0)
    if source and COMMIT.search(source.url):
        raise UsageError(f"{spec.where(source.statement)}: Source0 names a commit, so a bump would not change it.")
    for candidate in _candidates(spec, old, new):
        version = candidate.tags.get("version")
        moved = version and tag and version.value != tag.value and "-" not in version.value
        if moved and _source_follows(spec, candidate, old, new):
            return _keeping_patch_names(spec, candidate)
    raise UsageError(
        f"{spec.where(tag.statement) if tag else spec.text.path}: found no edit of Version that takes Source0 from "
        f"{old} to {new}. Write the version once, and derive the rest from it or give it under `variables`."
    )


def _candidates(spec: Spec, old: str, new: str) -> Iterator[Spec]:
    """The least edit first: the tag alone, then also the Source lines, then a macro that repeats the version."""
    pieces = pieces_of(spec, spec.tags["version"]) if "version" in spec.tags else []
    for spelling in dict.fromkeys((packaged_version(new.partition("+")[0]), new)):
        edited = spec.edited(_spread(pieces, spelling))
        yield edited
        yield edited.edited(_spelled_out_sources(edited, old, new))
        bodies = [macro.written for macro in edited.macros.defined.values() if macro.written]
        copies = [(start, end) for start, end in bodies if edited.text.content[start:end].removeprefix("v") == old]
        for _, end in copies[:MAX_COPIES]:
            yield edited.edited([Replacement(end - len(old), end, new)])


def _spread(pieces: list[Piece], version: str) -> list[Replacement]:
    """Shares the version out: each written piece takes as many parts as it has, and a lone one takes all."""
    free = [piece for piece in pieces if piece.start is not None and re.search(r"\d", piece.text)]

    def pattern(piece: Piece) -> str:
        if piece not in free:
            return re.escape(piece.text)
        return "(.+)" if len(free) == 1 else "(" + r"\.".join(part and "[^.]+" for part in piece.text.split(".")) + ")"

    match = re.fullmatch("".join(map(pattern, pieces)), version) if len(free) <= version.count(".") + 1 else None
    values = zip(free, match.groups(), strict=True) if match else ()
    return [replacement for piece, text in values for replacement in piece.becomes(text)]


def _spelled_out_sources(spec: Spec, old: str, new: str) -> list[Replacement]:
    """For Source0, and what is named after it, as its signature is."""
    main = spec.source(0)
    sources = [source for source in spec.sources if main and source.url.startswith(main.url.rpartition(".")[0])]
    return [
        replacement
        for source in sources
        for piece in pieces_of(spec, source)
        if (text := fill(url_template(piece.text, old), new)) != piece.text
        for replacement in piece.becomes(text)
    ]


def _source_follows(before: Spec, after: Spec, old: str, new: str) -> bool:
    was, now = before.source(0), after.source(0)
    if not (was and now):
        return False
    template = url_template(was.url, old)
    return fill(template, new) == now.url if is_known(was.url) and "{version" in template else was.url != now.url


def _keeping_patch_names(before: Spec, after: Spec) -> Spec:
    """A patch whose name holds `%{version}` has it spelled out, so that the spec goes on naming the same file."""
    was = {patch.statement.line: patch for patch in before.patches}
    return after.edited(
        [
            Replacement(*now.written, known(old.value, f"{before.where(old.statement)}: the patch").replace("%", "%%"))
            for now in after.patches
            if (old := was.get(now.statement.line)) and old.filename != now.filename
        ]
    )
