"""Settings for a plain folder of patches, which names neither its upstream nor its version."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Protocol

from msgspec import Struct, structs

from patchbot.errors import PatchbotError, UsageError
from patchbot.project.discovery.buildfiles import BuildFiles, read_build_files, read_manifests
from patchbot.project.discovery.candidates import COMMIT, Candidate, find_candidates, typed_candidate
from patchbot.project.discovery.matching import PatchMatch, is_for_patches, match_patches
from patchbot.project.discovery.trial import Trials
from patchbot.project.locations import locate, locate_all
from patchbot.project.submodules import submodule_commit, submodule_urls
from patchbot.project.words import twin_lines
from patchbot.recipes import read_recipes
from patchbot.report import Failure
from patchbot.series import Patch
from patchbot.settings import Location, Locations, PinKind, ReleaseSettings, SeriesSettings, UpstreamSettings
from patchbot.tree import Tree

MOST_NAMED = 8


class Questions(Protocol):
    """A person at a terminal. Each may go unanswered."""

    def choose(self, question: str, options: Sequence[str]) -> int | None: ...

    def ask(self, question: str) -> str: ...


class Found(Struct):
    entries: list[SeriesSettings] = []
    notes: list[str] = []
    missing: list[str] = []
    """What a person must add before `check` can work."""


class FolderReader:
    def __init__(self, tree: Tree, files: Sequence[str], trials: Trials, questions: Questions | None) -> None:
        self._tree, self._files, self._trials, self._questions = tree, files, trials, questions
        self.found = Found()
        self._added: dict[str, tuple[SeriesSettings, PatchMatch]] = {}

    def add(self, folder: str, name: str) -> None:
        """One entry for each upstream that the folder has patches for."""
        patches = self._patches(folder)
        if self._add_on_top(folder, patches):
            return
        build = read_build_files(self._tree, self._files, folder)
        candidates = [*self._submodules(), *self._candidates(build)]
        if not candidates:  # The build may be nothing but a workflow or a manifest.
            candidates = self._candidates(build := read_manifests(self._tree, self._files, folder))
        matches = match_patches(patches, candidates, build, self._trials)
        if not matches and (answer := self._asked_for(folder, candidates)):
            matches = [PatchMatch(answer, list(patches), self._trials.fit(answer, patches))]
        if not matches and (is_for_patches(folder) or not self.found.entries):
            self.found.entries.append(SeriesSettings(name=name, path=folder))
            self.found.missing.append(f"{folder}: `version` and `upstream`. {self._why_none(candidates)}")
            return
        for match in matches:
            is_whole = len(match.patches) == len(patches)
            path = folder if is_whole else _glob(folder, match.patches, patches)
            match = self._with_upstream(path, match)
            self._add_match(match, path, name if is_whole else "", build)
            self._added[path] = self.found.entries[-1], match
        if left := [patch.name for patch in patches if not any(patch in match.patches for match in matches)]:
            self.found.notes.append(f"{folder}: left out, since no release was found for them: {listed(left)}.")

    def _add_on_top(self, folder: str, patches: Sequence[Patch]) -> bool:
        """As with patches/linux beside patches/*.patch, unless the subfolder's patches fit better on their own."""
        parent, subfolder = posixpath.split(folder)
        if parent not in self._added or posixpath.join(parent, "series") in self._files:
            return False
        entry, beneath = self._added[parent]
        if entry.listed_in or posixpath.join(folder, "series") in self._files:
            return False
        above = [structs.replace(patch, name=f"{subfolder}/{patch.name}") for patch in patches]
        fitting = self._trials.fit(beneath.candidate, [*beneath.patches, *above]).names & {one.name for one in above}
        if not fitting or len(fitting) < len(self._trials.fit(beneath.candidate, above).names):
            return False
        self.found.entries.append(structs.replace(entry, name=f"{entry.name}-{subfolder}", subfolders=(subfolder,)))
        self.found.notes.append(f"{folder}: on top of {parent}. Patches that apply: {len(fitting)} of {len(above)}.")
        return True

    def _add_match(self, match: PatchMatch, path: str, name: str, build: BuildFiles) -> None:
        candidate, fit = match.candidate, match.fit
        strip = _strip_to(candidate.submodule, match.patches) if fit.problem else fit.strip
        self.found.entries.append(
            SeriesSettings(
                name=next(iter(candidate.names), name).lower(),
                path=path,
                listed_in=self._listing(path, match.patches, build),
                version=_one_or_all(candidate.places) or candidate.value,
                commit=_one_or_all(candidate.commits),
                checksum=_one_or_all(candidate.checksums),
                upstream=self._followed(path, candidate),
                strip=None if strip == 1 else strip,
                applied_with=next((p for p in ("git am", "git apply") if build.applies_only_with(p)), "patch"),
                ignore_whitespace=build.ignores_whitespace(),
            )
        )
        problems = map(twin_lines, locate_all(self._tree, self.found.entries[-1]))
        self.found.missing += [f"{path}: one place for the pin. {problem}" for problem in problems if problem]
        release = f"the version is {candidate.value}, in {candidate.holder}"
        if candidate.upstream is None:
            self.found.missing.append(f"{path}: `upstream`. No address in the build uses {candidate.label}.")
        elif fit.problem:
            self.found.notes.append(f"{path}: {release}. The patches could not be tried on it: {fit.problem}")
        else:
            self.found.notes.append(f"{path}: {release}. Patches that apply: {len(fit.names)} of {len(match.patches)}.")

    def _patches(self, folder: str) -> Sequence[Patch]:
        entry = SeriesSettings(name="trial", path=folder, version="0", upstream=UpstreamSettings())
        with suppress(UsageError):
            recipe, *_ = read_recipes(self._tree, entry)
            return () if isinstance(recipe, Failure) else recipe.series.patches
        return ()

    def _candidates(self, build: BuildFiles) -> list[Candidate]:
        return list(filter(None, map(self._usable, find_candidates(build))))

    def _submodules(self) -> Iterator[Candidate]:
        for path, url in submodule_urls(self._tree).items():
            with suppress(UsageError):  # .gitmodules may outlive a submodule.
                names, commit = (posixpath.basename(path),), submodule_commit(self._tree, path)
                yield Candidate(names, commit, (Location(submodule=path),), UpstreamSettings(git=url), submodule=path)

    def _usable(self, candidate: Candidate) -> Candidate | None:
        """With only the places that a pattern finds for certain. A bump still sees the values in the others."""

        def found(places: Sequence[Location], kind: PinKind) -> tuple[Location, ...]:
            return tuple(filter(None, (self._certain(place, kind) for place in places)))

        usable = structs.replace(
            candidate,
            places=found(candidate.places, "version"),
            commits=found(candidate.commits, "commit"),
            checksums=found(candidate.checksums, "checksum"),
        )
        return usable if usable.places else None

    def _certain(self, place: Location, kind: PinKind) -> Location | None:
        for location in (place, structs.replace(place, pattern=f"^{place.pattern}")):
            with suppress(UsageError):
                locate(self._tree, location, kind)
                return location
        return None

    def _asked_for(self, folder: str, candidates: Sequence[Candidate]) -> Candidate | None:
        if self._questions is None:
            return None
        labels = [candidate.label for candidate in candidates]
        if labels and (index := self._questions.choose(f"What are the patches in {folder} for?", labels)) is not None:
            return candidates[index]
        version = self._questions.ask(f"Which version do the patches in {folder} apply to?")
        return Candidate((), version) if re.fullmatch(r"\w\S*", version) else None

    def _with_upstream(self, path: str, match: PatchMatch) -> PatchMatch:
        question = f"Where is the upstream of {path}? Give a git repository, or the address of this version's archive."
        if match.candidate.upstream or not (self._questions and (address := self._questions.ask(question))):
            return match
        candidate = typed_candidate(match.candidate, address)
        return PatchMatch(candidate, match.patches, self._trials.fit(candidate, match.patches))

    def _why_none(self, candidates: Sequence[Candidate]) -> str:
        if untried := [one.label for one in candidates if one.upstream and self._trials.upstream(one) is None]:
            return f"These could not be tried: {listed(untried)}."
        if tried := [one.label for one in candidates if one.upstream]:
            return f"The patches apply to none of these: {listed(tried)}."
        return "No build file fetches a release."

    def _followed(self, path: str, candidate: Candidate) -> UpstreamSettings | None:
        """What the settings must say of upstream. A commit that is no release follows its branch."""
        settings, upstream = candidate.upstream, self._trials.upstream(candidate)
        if settings and candidate.submodule:
            settings = UpstreamSettings()
        try:
            if settings and upstream and COMMIT.fullmatch(candidate.value) and not upstream.release_of(candidate.value):
                settings = structs.replace(settings, branch=upstream.default_branch())
            elif upstream:
                upstream.newest(candidate.value, ReleaseSettings())
        except PatchbotError as error:
            self.found.missing.append(f"{path}: a way to list upstream's releases. {error}")
        return None if settings == UpstreamSettings() else settings

    def _listing(self, path: str, patches: Sequence[Patch], build: BuildFiles) -> str | None:
        """The one file that gives several patches their order, unless a `series` file does."""
        files = [{use.file for use in build.mentions(posixpath.basename(patch.path))} for patch in patches]
        shared = set.intersection(*files) if files[1:] else set()
        return shared.pop() if len(shared) == 1 and posixpath.join(path, "series") not in self._files else None


def _glob(folder: str, chosen: Sequence[Patch], everything: Sequence[Patch]) -> str:
    """For just the chosen patches. Where their names start alike, it also covers those that are added later."""
    names = [patch.name for patch in chosen]
    suffix = posixpath.splitext(names[0])[1]
    by_start = re.sub(r"[^-_]*$", "", posixpath.commonprefix(names)) + "*" + suffix
    if len(names) == 1:
        glob = names[0]
    elif [patch.name for patch in everything if fnmatchcase(patch.name, by_start)] == names:
        glob = by_start
    else:
        glob = "{" + ",".join(names) + "}"
    return posixpath.normpath(posixpath.join(folder, glob))


def _strip_to(submodule: str | None, patches: Sequence[Patch]) -> int:
    """Patches that were made at the top of the repository have the submodule's path in theirs."""
    inside = re.compile(rf"^\+\+\+ ((?:\S*?/)?{re.escape(submodule or '')}/)".encode(), re.MULTILINE)
    found = [inside.search(patch.content) for patch in patches]
    return found[0][1].count(b"/") if submodule and found and found[0] and all(found) else 1


def _one_or_all(places: tuple[Location, ...]) -> Locations | None:
    return places[0] if len(places) == 1 else places or None


def listed(names: Sequence[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + (f" and {len(names) - MOST_NAMED} more" if names[MOST_NAMED:] else "")
