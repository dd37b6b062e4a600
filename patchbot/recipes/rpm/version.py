"""The edit of `Version`. Each candidate is read back, as patches must never outrun the source that is built."""

from collections.abc import Iterator

from patchbot.errors import UsageError
from patchbot.recipes.changes import check_version, packaged_version
from patchbot.recipes.origin import url_template
from patchbot.recipes.rpm.pieces import pieces_of, spread
from patchbot.recipes.rpm.source import COMMIT, source_template
from patchbot.recipes.rpm.spec import Declaration, Spec, Tag
from patchbot.recipes.rpm.unknown import is_known, known
from patchbot.recipes.text import Replacement
from patchbot.templates import expand

MAX_COPIES = 4


def with_version(spec: Spec, old: str, new: str) -> Spec:
    check_version(new)
    if not ((tag := spec.tags.get("version")) and (source := spec.source(0))):
        raise UsageError(f"{spec.text.path} needs a Version and a Source0 to be bumped.")
    if COMMIT.search(source.url):
        raise UsageError(f"{spec.where(source.statement)}: Source0 names a commit, so a bump would not change it.")
    template = source_template(spec, source, old)
    for candidate in _candidates(spec, tag, old, new):
        version = candidate.macros.value("version")
        if version != tag.value and "-" not in version and _follows(source, candidate.source(0), template, new):
            return _keeping_patch_names(spec, candidate)
    raise UsageError(
        f"{spec.where(tag.statement)}: found no edit of Version that takes Source0 from "
        f"{old} to {new}. Write the version once, and derive the rest from it or give it under `variables`."
    )


def _candidates(spec: Spec, tag: Tag, old: str, new: str) -> Iterator[Spec]:
    """The least edit first: the tag alone, then also the Source lines, then a macro that repeats the version."""
    edited = spec.edited(spread(pieces_of(spec, tag), packaged_version(new.partition("+")[0], tag.value)))
    yield edited
    yield edited.edited(_spelled_out_sources(edited, old, new))
    bodies = [macro.written for macro in edited.macros.defined.values() if macro.written]
    copies = [end for start, end in bodies if edited.text.content[start:end].removeprefix("v") == old]
    for end in copies[:MAX_COPIES]:
        yield edited.edited([Replacement(end - len(old), end, new)])


def _spelled_out_sources(spec: Spec, old: str, new: str) -> list[Replacement]:
    """For Source0, and what is named after it, as its signature is."""
    main = spec.source(0)
    sources = [source for source in spec.sources if main and source.url.startswith(main.url.rpartition(".")[0])]
    return [
        replacement
        for source in sources
        for piece in pieces_of(spec, source)
        if (text := expand(url_template(piece.text, old), new)) != piece.text
        for replacement in piece.becomes(text)
    ]


def _follows(was: Declaration, now: Declaration | None, template: str, version: str) -> bool:
    if now and is_known(template) and "{version" in template:
        return now.url == expand(template, version)
    return now is not None and now.url != was.url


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
