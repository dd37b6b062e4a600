"""`debian/changelog`: the version in its top entry, and a new entry."""

import re
import textwrap
from contextlib import suppress
from email.utils import format_datetime

from msgspec import Struct

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.changes import packaged_version, patch_news, signature
from patchbot.recipes.debian.watch import WatchEntry
from patchbot.recipes.protocol import Bump
from patchbot.recipes.text import Replacement, Text

HEADING = lazy.regex(r"(?P<package>[a-z0-9][a-z0-9+.-]*) +\((?P<version>[^()\s]{1,200})\) ++(?P<suites>[^;]*);", re.I)
VERSION = lazy.regex(
    r"""(?P<epoch>(?:\d+:)?)
        (?P<withdrawn>(?:.*[+.~]really[.+]?(?=\d))?)
        (?P<upstream>.+?)
        (?P<repack>[+~.-](?:dfsg|ds|repack|debian|deb)(?:[+~.]?(?:dfsg|ds|repack|[0-9]))*)?
        (?P<revision>-[^-]+)?""",
    re.VERBOSE,
)
TRAILER = lazy.regex(r"^ --", re.MULTILINE)
SNAPSHOT = lazy.regex(r"[~+]|git|svn|cvs|bzr")
LABEL = lazy.regex(r"[-+~.](?!(?:git|svn|cvs|bzr|hg)\d)[a-z]*[.\d]{0,3}|0[.0]*[.~+]")
"""What a packager adds to a release's name, such as `~github` or `0~`, unlike the date or commit of a snapshot."""
UNRELEASED = "UNRELEASED"
BULLET = textwrap.TextWrapper(79, "  * ", "    ", break_long_words=False, break_on_hyphens=False)


class Changelog(Struct, frozen=True):
    text: Text
    start: int
    """Of the top entry."""
    heading: re.Match[str]
    version: re.Match[str]

    @property
    def orig_version(self) -> str:
        """As the name of the orig tarball has it."""
        return self.version[0].removesuffix(self.version["revision"] or "").split(":", 1)[-1]

    def pinned_version(self, watch: WatchEntry | None) -> str:
        version = self._split(watch)[1]
        found = [version]
        if "~" in version and watch:  # Upstream may call `2.0~rc1` by one of several names.
            names = (version.replace("~", separator) for separator in ("", "-", ".", "_"))
            found = [name for name in names if watch.mangled("uversionmangle", name) == version]
        if len(found) != 1 or SNAPSHOT.search(found[0]):
            raise UsageError(f"{self._where}: {version} is not how upstream names a release. Set `version`.")
        return found[0]

    def _split(self, watch: WatchEntry | None) -> tuple[str, str, str]:
        """Upstream's version, between the labels that the watch file or custom takes off."""
        whole = self.version["upstream"] + (self.version["repack"] or "")
        with suppress(UsageError):  # A rule that cannot be read leaves only the custom.
            if watch and (plain := watch.mangled("dversionmangle", whole)) != whole and plain:
                before, found, after = whole.partition(plain)
                labels = before, after.removesuffix(self.version["repack"] or "")
                if not found and packaged_version(plain, "") == self.version["upstream"]:
                    return "", plain, self.version["repack"] or ""
                if (
                    found
                    and len(plain) < len(self.version["upstream"])
                    and all(map(LABEL.fullmatch, filter(None, labels)))
                ):
                    return before, plain, after
        return "", self.version["upstream"], self.version["repack"] or ""

    def with_entry(self, bump: Bump, watch: WatchEntry | None, *, moves: bool) -> bytes:
        """As dch does, it adds to a top entry that is not released yet. So it does to that of a bump under review."""
        items = *([f"New upstream release {bump.version}"] if moves else []), *patch_news(bump)
        news = [f"{BULLET.fill(f'{item}.')}\n" for item in items]
        if self.heading["suites"].strip() == UNRELEASED or (bump.completes and not moves):
            return self._amended(self._next_release(bump.version, watch) if moves else self.version[0], news)
        version = self._next_release(bump.version, watch) if moves else self._next_revision()
        heading = f"{self.heading['package']} ({version}) {UNRELEASED}; urgency=medium"
        trailer = f" -- {signature(bump.author)}  {format_datetime(bump.date)}"
        return self.text.replace([Replacement(self.start, self.start, f"{heading}\n\n{''.join(news)}\n{trailer}\n\n")])

    @property
    def _where(self) -> str:
        return f"{self.text.path}, line {self.text.line_number(self.start)}"

    def _amended(self, version: str, news: list[str]) -> bytes:
        content = self.text.content
        if not (trailer := TRAILER.search(content, self.start)):
            raise UsageError(f"{self._where}: the entry has no line that starts with ` -- `")
        written = content[self.start : trailer.start()].rstrip()
        end = content.index("\n", self.start + len(written)) + 1
        added = "".join(item for item in news if item.rstrip() not in written)
        start, stop = (self.start + position for position in self.heading.span("version"))
        return self.text.replace([Replacement(start, stop, version), Replacement(end, end, added)])

    def _next_release(self, upstream: str, watch: WatchEntry | None) -> str:
        old, (before, _, after) = self.version, self._split(watch)
        revision = "-0ubuntu1" if "ubuntu" in (old["revision"] or "") else "-1" if old["revision"] else ""
        version = before + packaged_version(upstream, old["upstream"]).replace("_", ".")
        if not re.fullmatch(r"[0-9][A-Za-z0-9.+~-]*", version):
            raise UsageError(f"{self.text.path}: {upstream} cannot be a Debian version")
        withdrawn = old["withdrawn"] if _numbers(version) <= _numbers(old["withdrawn"]) else ""
        return f"{old['epoch']}{withdrawn}{version}{after}{revision}"

    def _next_revision(self) -> str:
        version, count = re.subn(r"[0-9]+$", lambda number: str(int(number[0]) + 1), self.version[0])
        return version if count else f"{version}1"


def read_changelog(text: Text) -> Changelog:
    line = next((line for line in text.lines() if line.text.strip() and not line.text.startswith("#")), None)
    heading = HEADING.match(line.text) if line else None
    if not (line and heading and (version := VERSION.fullmatch(heading["version"]))):
        raise UsageError(
            f"{text.path}, line {line.number if line else 1}: expected `package (version) suite; urgency=…`"
        )
    return Changelog(text, line.start, heading, version)


def _numbers(version: str) -> list[int]:
    """Those that it starts with."""
    return [int(number) for number in re.findall(r"[0-9]+", re.split(r"[^0-9.]", version)[0])]
