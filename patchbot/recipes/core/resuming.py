"""Finishes a bump that someone else began: the version is put back in memory, and patchbot makes the bump itself."""

import re
from collections.abc import Sequence

from msgspec import Struct, structs

from patchbot.errors import UsageError
from patchbot.recipes.core.description import Source
from patchbot.recipes.core.draft import Draft
from patchbot.recipes.core.spans import Span
from patchbot.recipes.protocol import Bump, Recipe, Resumed, Rewrite
from patchbot.recipes.text import read_text
from patchbot.report import PatchReport
from patchbot.series import Patch, Series
from patchbot.tree import Tree

SHORTEST_DIGEST = 7


class BegunBump(Struct, frozen=True):
    """Someone else's."""

    version: str
    before: Tree
    """The repository ahead of it."""
    may_be_built: bool = False
    """Whether a package of it can exist, so that the revision must not start anew."""

    def wrote(self, span: Span) -> bool:
        """A short value, such as a revision, is known by its line."""
        text = read_text(self.before, span.file.path)
        written = span.text if len(span.text) >= SHORTEST_DIGEST else span.whole_lines().text
        return text is None or not re.search(rf"{re.escape(written.strip())}(?!\.?\d)", text.content)

    def left_digest(self, source: Source) -> Span | None:
        spans = (checksum.span for checksum in source.checksums if checksum.algorithm != "size")
        return next((span for span in spans if not self.wrote(span)), None)


class ResumedRecipe(Resumed, frozen=True):
    path: str
    series: Series
    """At the pin, with the patches that the build gets once the bump is finished."""
    rewound: Recipe
    """As it reads with the former version."""
    undo: Draft
    """The edits that put that version back."""

    def rewrite(self, bump: Bump) -> Rewrite:
        pairs = list(zip(self.series.patches, self.rewound.series.patches, strict=True))
        former = {_use(now): was for now, was in pairs}

        def as_before(reports: Sequence[PatchReport]) -> tuple[PatchReport, ...]:
            return tuple(structs.replace(report, patch=former[_use(report.patch)]) for report in reports)

        made = self.rewound.rewrite(
            structs.replace(
                bump,
                refreshed=as_before(bump.refreshed),
                dropped=as_before(bump.dropped),
                pending=frozenset(was.name for now, was in pairs if now.name in bump.pending),
                completes=bump.version == self.series.version,
            )
        )
        undone = self.undo.rewrite(self.path)
        is_copied = made.path and self.rewound.path not in made.files
        restored = {each: old for each, old in undone.files.items() if is_copied and old and each not in made.files}
        files = {each: content for each, content in {**undone.files, **made.files}.items() if each not in restored}
        present = self.undo.original.read(files)
        path = made.path or self.rewound.path
        names = {now.name: made.renamed.get(was.name, was.name) for now, was in pairs}
        return structs.replace(
            made,
            files={each: content for each, content in files.items() if content is not None or each in present},
            renamed={old: new for old, new in names.items() if old != new},
            path=None if path == self.path else path,
            modes={**undone.modes, **made.modes},
            restored=restored,
        )


def resumed(recipe: Recipe, rewound: Recipe, undo: Draft, left: Sequence[str], bump: Bump) -> Recipe | None:
    """For `Resumable.resume`. `left` names what still belongs to the former version, and so fails a check."""
    found = {undo.new_path(patch.path): patch for patch in recipe.series.patches if not patch.problem}
    patches = tuple(
        structs.replace(patch, name=now.name, path=now.path) if (now := found.get(patch.path)) else patch
        for patch in rewound.series.patches
    )
    faults = tuple(f"{what} was left at {rewound.series.version} when the version moved." for what in left)
    names = {was.name: now.name for was, now in zip(rewound.series.patches, patches, strict=True)}
    builds = tuple(tuple(names[name] for name in build) for build in rewound.series.builds)
    series = structs.replace(recipe.series, patches=patches, builds=builds, faults=faults)
    result = ResumedRecipe(recipe.path, series, rewound, undo)
    if left:
        return result
    try:
        files = result.rewrite(bump).files
    except UsageError:  # This bump is one that must be made by hand, and it was.
        return None
    present = {path: file.content for path, file in undo.original.read(files).items()}
    return result if files != present else None


def _use(patch: Patch) -> tuple[str, str, str]:
    return patch.name, patch.path, patch.directory
