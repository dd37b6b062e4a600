"""Which release each patch of a folder is for: names give the order of the trials, and the trials decide."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from patchbot.project.discovery.buildfiles import BuildFiles
from patchbot.project.discovery.candidates import Candidate
from patchbot.project.discovery.trial import Fit, Trials
from patchbot.recipes.lists import nearness
from patchbot.series import Patch

MOST_GUESSES = 6
"""How many releases are fetched for a patch that no name ties to one."""


class PatchMatch(Struct, frozen=True):
    candidate: Candidate
    patches: list[Patch]
    fit: Fit


def match_patches(
    patches: Sequence[Patch], candidates: Sequence[Candidate], build: BuildFiles, trials: Trials
) -> list[PatchMatch]:
    """Without a trial, a patch goes to the candidate that it names, or else to the only one there is."""
    hints = {patch.name: {one: _hint(patch, one, build) for one in candidates} for patch in patches}
    queues = {patch.name: _in_order(patch, hints[patch.name]) for patch in patches}
    sole = [one for one in candidates if one.upstream] or [one for one in candidates if not one.names]
    chosen: dict[str, Candidate] = {}
    fits: dict[Candidate, Fit] = {}

    def stands_out(patch: Patch, candidate: Candidate) -> bool:
        own = hints[patch.name]
        best = [one for one, hint in own.items() if hint == max(own.values()) and any(hint)]
        return best == [candidate] or (
            not best and sole == [candidate] and is_for_patches(posixpath.dirname(patch.path))
        )

    while turn := {name: queue.pop(0) for name, queue in queues.items() if queue and name not in chosen}:
        for candidate in dict.fromkeys(turn.values()):
            tried = [patch for patch in patches if (chosen | turn).get(patch.name) == candidate]
            fit = fits[candidate] = trials.fit(candidate, tried)
            chosen |= {
                patch.name: candidate
                for patch in tried
                if patch.name in fit.names or (fit.problem and stands_out(patch, candidate))
            }
    # What applies nowhere stays with the series that it names, where `check` reports it.
    used = set(chosen.values())
    matched = defaultdict(list)
    for patch in patches:
        named = (one for one in used if stands_out(patch, one) or len(used) == 1)
        if found := chosen.get(patch.name) or next(named, None):
            matched[found].append(patch)
    return [PatchMatch(candidate, group, fits[candidate]) for candidate, group in matched.items()]


def is_for_patches(folder: str) -> bool:
    """A folder such as `utils` may hold a patch for some tool, and not for what the build fetches."""
    return folder in ("", ".") or bool(re.search("patch|diff", folder, re.IGNORECASE))


def _in_order(patch: Patch, hints: dict[Candidate, tuple[int, ...]]) -> list[Candidate]:
    ranked = sorted(hints, key=lambda one: (hints[one], bool(one.upstream), nearness(one.holder, patch.path)))[::-1]
    return ranked[: sum(map(any, hints.values())) + MOST_GUESSES]


def _hint(patch: Patch, candidate: Candidate, build: BuildFiles) -> tuple[int, ...]:
    """The signs that tie the two, the strongest first."""
    folder, name = posixpath.split(patch.path)
    uses = build.mentions(name)
    return (
        _words(posixpath.splitext(name)[0]) in map(_words, candidate.names),
        any(candidate.source in build.paragraph(use) for use in uses) and _named_in(name, candidate) + 1,
        max((_named_in(use.text.replace(name, ""), candidate) for use in uses), default=0),
        bool(candidate.submodule and f"/{candidate.submodule}/".encode() in patch.content),
        *(_named_in(part, candidate) for part in [*folder.split("/")[::-1], "", ""][:3]),
        _named_in(name, candidate),
    )


def _named_in(text: str, candidate: Candidate) -> int:
    """The length of its longest name that stands in the text as whole words, whatever joins them."""
    words = _words(text)
    return max((len(name) for name in map(_words, candidate.names) if name.strip() and name in words), default=0)


def _words(text: str) -> str:
    return f" {' '.join(re.findall('[a-z0-9]+', text.lower()))} "
