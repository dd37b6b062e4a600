"""Which tags are releases, and of which version."""

import re
from collections.abc import Collection, Mapping
from functools import cached_property

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.templates import expand, matcher
from patchbot.upstream.git.remote import RemoteRef
from patchbot.upstream.urls import NotFoundError
from patchbot.upstream.versions import IDLE_WORDS, is_named_like, lead, near, numbers, order, respell, tokens

USUAL_PREFIX = r"(?i)(?:(?:{project}|release|releases|rel|version|ver)[-_/.]?)?(?:[vr][-_.]?)?(?=\d)"
# In v1.2.3, what stands before 2.3 is the start of another version. Not so in pcre2-10.4.
PART_OF_VERSION = lazy.regex(r"\d[._]\d|\d\.$|(?<![a-z]{2})\d[_-]$")
VERSION_AT_END = lazy.regex(r"\d+(?:\.\d+)+.*|\d+(?:_\d+)+.*")

Family = dict[str, str]
"""Tags that follow one pattern, each with the version as it writes it."""


class Tags:
    def __init__(self, refs: Mapping[str, RemoteRef], template: str | None, source: str) -> None:
        self._refs = {name.removeprefix("tags/"): ref for name, ref in refs.items() if name.startswith("tags/")}
        self._template = template
        self._source = source
        self._fitted: dict[tuple[str, bool], Family] = {}

    def versions(self, like: str) -> list[str]:
        family = self._family([like])
        if (example := self._find(family, like)) is None:
            return list(family.values()) if self._template else []
        return [
            respell(version, family[example], like)
            for tag, version in family.items()
            if not self._floats(tag, family, like)
        ]

    def name(self, version: str, beside: Collection[str]) -> str | None:
        """`beside` are other versions of the same project, which help to tell its tags from another's."""
        return self._find(self._family([version, *beside]), version)

    def ref(self, version: str, beside: Collection[str]) -> RemoteRef | None:
        tag = self.name(version, beside)
        return self._refs[tag] if tag else None

    def versions_at(self, commits: Collection[str]) -> list[str]:
        """The releases at any of these commits, for a pin that gives no example of a version."""
        family = self._fitting(self._template, "") if self._template else max(self._families(), key=len)
        found = [version for tag, version in family.items() if self._refs[tag].commit in commits]
        return [version if "." in version else version.replace("_", ".") for version in found]

    def misfits(self, like: str) -> Family:
        """Tags that look like this project's releases, but are not named as the one of `like` is."""
        ours = {tag for tag, version in self._family([like]).items() if is_named_like(like, version)}
        # Beside core-1.0, the tag v2.0 is another component's if such tags existed all along.
        related = (
            family
            for family in self._families()
            if family.keys() & ours or all(order(version) >= order(like) for version in family.values())
        )
        return {tag: version for family in related for tag, version in family.items() if tag not in ours}

    def missing(self, version: str) -> NotFoundError:
        if self._template:
            tag = expand(self._template, version)
            return NotFoundError(f"{self._source} has no tag {tag}{near(tag, self._refs)}")
        return NotFoundError(f"{self._source} has no tag for version {version}{near(version, self._refs)}")

    def _family(self, versions: Collection[str]) -> Family:
        """The tags that fit the template or, without one, the pattern that has the first version and most others."""
        first = next(iter(versions))
        if self._template:
            return self._fitting(self._template, first)
        families = {template: self._fitting(template, first) for template in sorted(self._templates(first))}
        usual = self._usual()
        scores = {template: self._count(family, versions) for template, family in families.items()}
        if self._find(usual, first) and self._count(usual, versions) >= max(scores.values(), default=0):
            return usual
        best = [families[template] for template, score in scores.items() if score == max(scores.values())]
        self._refuse_rivals([tag for family in best if (tag := self._find(family, first))], first)
        return max(best, key=len, default={})

    def _fitting(self, template: str, like: str) -> Family:
        """A tag still fits once it gains or loses the v before its number."""
        key = template, bool(lead(like))
        if key not in self._fitted:
            other = re.sub(r"(?<![A-Za-z])v\{|\{", lambda match: "v{" if match[0] == "{" else "{", template, count=1)
            exact, changed = (
                {tag: version for tag in self._refs if (version := version_in(tag))}
                for version_in in (matcher(template), matcher(other))
            )
            changed = {} if lead(like) else {tag: version for tag, version in changed.items() if not lead(version)}
            taken = {version for tag, version in exact.items() if not lead(version)}
            self._fitted[key] = exact | {tag: version for tag, version in changed.items() if version not in taken}
        return self._fitted[key]

    def _floats(self, tag: str, family: Family, like: str) -> bool:
        """Whether, like v4.1 beside v4.1.0-rc1, it is a short name for another tag."""
        if len(short := numbers(family[tag])) >= len(numbers(like)) or family[tag] == like:
            return False
        twins = (family[other] for other in self._tags_at[self._refs[tag].commit] if other in family)
        return any(twin.startswith(f"{family[tag]}.") and len(numbers(twin)) > len(short) for twin in twins)

    @cached_property
    def _tags_at(self) -> dict[str, list[str]]:
        tags: dict[str, list[str]] = {}
        for tag, ref in self._refs.items():
            tags.setdefault(ref.commit, []).append(tag)
        return tags

    def _usual(self) -> Family:
        """Projects move between v1.0, 1.1 and name-1.2, so these count as one pattern."""
        project = re.split("[/:]", self._source.rstrip("/").removesuffix(".git"))[-1]
        prefix = re.compile(USUAL_PREFIX.format(project=re.escape(project)))
        return {tag: tag[match.end() :] for tag in self._refs if (match := prefix.match(tag))}

    def _families(self) -> list[Family]:
        usual = self._usual()
        by_prefix: dict[str, Family] = {}
        for tag in self._refs:
            if tag not in usual and (match := VERSION_AT_END.search(tag)):
                by_prefix.setdefault(tag[: match.start()], {})[tag] = match[0]
        return [usual, *by_prefix.values()]

    def _templates(self, version: str) -> set[str]:
        """Those that would make a tag of the version."""
        spellings = "[._+-]?".join(tokens(version))
        ending = re.compile(rf"(?i)(?<!\d){spellings}([._-](?:{'|'.join(IDLE_WORDS)}))?$")
        return {
            tag[: match.start()] + "{version}" + (match[1] or "")
            for tag in self._refs
            if (match := ending.search(tag)) and not PART_OF_VERSION.search(tag[: match.start()])
        }

    def _count(self, family: Family, versions: Collection[str]) -> int:
        return len({tokens(version) for version in versions} & set(map(tokens, family.values())))

    def _find(self, family: Family, version: str) -> str | None:
        if self._template and (exact := expand(self._template, version)) in family:
            return exact if order(family[exact]) == order(version) else None
        wanted = tokens(version)
        found = [tag for tag, written in family.items() if written == version]
        found = found or [tag for tag, written in family.items() if tokens(written) == wanted]
        self._refuse_rivals(found, version)
        return found[0] if found else None

    def _refuse_rivals(self, tags: Collection[str], version: str) -> None:
        if len({self._refs[tag].commit for tag in tags}) > 1:
            choices = " or ".join(sorted(tags))
            raise UsageError(f"in {self._source}, version {version} could be {choices}; set upstream's tag to choose")
