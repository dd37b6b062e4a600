"""Alpine's APKBUILD files, alone or in a tree of aports."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.recipes.core.description import Checksum, Customs, ListedPatch, Source
from patchbot.recipes.core.draft import Draft
from patchbot.recipes.core.ports import PATCH_FILE, Port, Unchecked, follows, snapshot_commit, with_commit
from patchbot.recipes.core.reading import labelled, read_described, within
from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import Value
from patchbot.recipes.dialects.branches import Choices
from patchbot.recipes.dialects.shell import Command, Shell
from patchbot.recipes.origin import url_template
from patchbot.recipes.patchfiles import load_patch, unpacked_by_name
from patchbot.recipes.protocol import Bump, Recipe
from patchbot.report import Failure
from patchbot.series import Strip, Tolerance
from patchbot.settings import SeriesSettings
from patchbot.tree import Tree

APKBUILD = "APKBUILD"
APPLIED = (".patch", ".patch.gz", ".patch.xz")
ARCHIVE = lazy.regex(r"\.(?:tar(?:\.\w+)?|tgz|zip)$")
PKGVER = lazy.regex(r"\d+(?:\.\d+)*[a-z]?(?:_(?:alpha|beta|pre|rc|cvs|svn|git|hg|p)\d*)*")
SUM = lazy.regex(r"([\da-fA-F]{32,128})[ \t]+(\S+)")
SRCDIR = "/src"


def discover(tree: Tree, paths: Sequence[str]) -> Iterator[str]:
    return (path for path in paths if posixpath.basename(path) == APKBUILD and _has_patches(tree, path))


def claims(folders: Collection[str], recipes: Sequence[str], paths: Sequence[str]) -> Iterator[str]:
    return within(folders, map(posixpath.dirname, recipes))


def package_name(path: str) -> str:
    return posixpath.basename(posixpath.dirname(_file(path)))


def recognises(tree: Tree, path: str) -> bool:
    return bool(tree.read([_file(path)]))


def read(tree: Tree, paths: Sequence[str], entry: SeriesSettings) -> Iterator[Recipe | Failure]:
    return read_described(tree, labelled(dict.fromkeys(map(_file, paths)), package_name), entry, describe, _has_patches)


def _file(path: str) -> str:
    return path if posixpath.basename(path) == APKBUILD else posixpath.join(path, APKBUILD)


def _has_patches(tree: Tree, path: str) -> bool:
    return any(map(PATCH_FILE.search, tree.paths(posixpath.dirname(path))))


class Aport(Port, frozen=True, kw_only=True):
    pkgver: Value

    def move_version(self, draft: Draft, old: str, new: str) -> None:
        super().move_version(draft, old, new)
        if self.version.shown == old != self.pkgver.shown and not self.label:
            draft.replace(self.pkgver.place("pkgver"), _as_pkgver(new, old, self.pkgver.shown))

    def finish(self, draft: Draft, bump: Bump, moved: "Aport | None") -> None:
        super().finish(draft, bump, moved)
        if moved and not PKGVER.fullmatch(moved.pkgver.shown):
            draft.blockers.append(f"abuild does not take {moved.pkgver.shown} as pkgver. Spell it Alpine's way.")


def describe(tree: Tree, path: str, entry: SeriesSettings) -> Iterator[Aport]:
    folder, shell = posixpath.dirname(path), _read(tree, path, entry)
    pkgver, builddir, sums = shell.whole(shell["pkgver"]), shell.whole(shell.get("builddir")), _sums(shell)
    words = shell["source"].words()
    strip, directory = _placement(shell, builddir, entry)
    sources, patches, unchecked = list[Source](), list[ListedPatch](), list[Unchecked]()
    for index, word in enumerate(words):
        saved_as, _, address = word.shown.rpartition("::")
        name = (word[: len(saved_as)] if saved_as else word)[(saved_as or address).rfind("/") + 1 :]
        lines = [line for block in sums for line in _lines_for(block, name.shown, index, len(words))]
        checksums, names = [checksum for checksum, _ in lines], [span for _, span in lines]
        if "://" in address:
            url = word[len(word) - len(address) :]
            sources.append(with_commit(Source(urls=[url], name=name, checksums=checksums, listed_at=names)))
            unchecked += [Unchecked(name.shown, "it is downloaded")] * name.shown.endswith(APPLIED)
        elif word.text.endswith(APPLIED):
            at = posixpath.join(folder, word.shown)
            patch = unpacked_by_name(load_patch(tree, word.shown, at, strip=strip, directory=directory))
            removal = [*_written(word), *(_sum_line(checksum.span, span) for checksum, span in lines)]
            patches.append(ListedPatch(patch, at, removal, checksums, names))
        elif PATCH_FILE.search(word.shown):
            unchecked.append(Unchecked(word.shown, "abuild leaves it to the recipe's own commands"))
    sources.sort(key=lambda source: (not ARCHIVE.search(source.filename.shown), not follows(source, pkgver)))
    commit = snapshot_commit(pkgver, sources)
    release = shell.get("pkgrel").span
    package = re.sub("[{}]", "", "/".join(folder.split("/")[-2:]) or shell.get("pkgname").shown)
    yield Aport(
        version=commit or _upstream_version(shell, pkgver, sources),
        label=pkgver if commit else None,
        sources=sources,
        patches=patches,
        unchecked=[*unchecked, *_own_commands(shell)],
        customs=Customs(tolerance=Tolerance(), subject=f"{package}: upgrade to {{new}}"),
        builds=(_read(tree, path, entry, choices)["source"].shown.split() for choices in shell.builds),
        owned=[folder],
        spellings=[builddir],
        revision="pkgrel",
        reset={release: "0"} if release else {},
        links=[url.shown for url in [shell.get("url")] if url.known],
        pkgver=pkgver,
    ).with_notes()


def _read(tree: Tree, path: str, entry: SeriesSettings, choices: Choices | None = None) -> Shell:
    shell = Shell(tree, entry.variables, choices)
    if not (text := shell.open(path)):
        raise UsageError(f"{path} is missing.")
    shell.values["srcdir"] = Value(SRCDIR)
    shell.read(text)
    shell.place = Span(text, 0, 0)
    return shell


SumLine = tuple[Checksum, Span]


def _sums(shell: Shell) -> list[list[SumLine]]:
    blocks: dict[str, list[SumLine]] = defaultdict(list)
    for algorithm in ("md5", "sha256", "sha512"):
        block = shell.get(f"{algorithm}sums")
        for line in SUM.finditer(block.shown):
            digest, name = (block.group(line, group).place(f"{algorithm}sums") for group in (1, 2))
            blocks[algorithm].append((Checksum(algorithm, digest), name))
    return list(blocks.values())


def _lines_for(block: Sequence[SumLine], name: str, index: int, count: int) -> Sequence[SumLine]:
    """abuild pairs them by position, so a name may be out of date."""
    return [line for line in block if line[1].text == name] or (block[index : index + 1] if len(block) == count else [])


def _sum_line(digest: Span, name: Span) -> Span:
    """With the line break before it, since a quote may follow. The first takes the one after it."""
    content = digest.file.content
    start = len(content[: digest.start].rstrip())
    end = name.end if start < digest.start else len(content) - len(content[name.end :].lstrip())
    return Span(digest.file, start, end)


def _written(word: Value) -> Iterator[Span]:
    """What a drop removes. A name such as `$pkgname-fix.patch` is in fragments, so it is found again from its end."""
    for last in [fragment.span for fragment in word.fragments if fragment.span][-1:]:
        line, content = last.whole_lines(), last.file.content
        start = last.start - len(re.split(r"""[\s"']""", content[line.start : last.start])[-1])
        if content.startswith('"', last.end) and not content[line.start : start].strip():  # The quote moves up.
            yield Span(last.file, len(content[:start].rstrip(" \t\r\n\\")), last.end)
        else:
            yield Span(last.file, start, last.end).list_item()


def _placement(shell: Shell, builddir: Value, entry: SeriesSettings) -> tuple[Strip, str]:
    """The level, and the folder within the release."""
    options = shell.whole(shell.get("patch_args", "-p1")).text
    commands = shell.functions.get("prepare")
    if commands and not any(
        command[0].text == "default_prepare" for body in shell.functions.values() for command in body
    ):
        loops = any(command[0].text == "for" and "$source" in _text(command) for command in commands)
        if not (loops and (own := [command for command in commands if _is_patch(command)])):
            raise commands[0][0].error("prepare() does not call default_prepare, so abuild applies no patches")
        options, builddir = _text(own[0]), builddir or shell.whole(shell.get("_builddir"))
    elif set(re.sub(r"-p ?\d+|--strip=\d+", "", options).split()) - {"-s", "-N", "-f", "-t", "--forward"}:
        raise UsageError(f"{next(iter(shell.files))}: patchbot cannot follow patch_args, `{options}`.")
    level = re.search(r"(?:-N?p ?|--strip=)(\d{1,2})", options)
    parts = posixpath.normpath(builddir.shown).split("/")[2:]
    if entry.strip is None and builddir and not (builddir.shown.startswith(SRCDIR) and parts and "…" not in parts[1:]):
        return "guess", ""  # The paths may start with the folder that the archive unpacks to.
    return entry.strip if entry.strip is not None else int(level[1]) if level else "basename", "/".join(parts[1:])


def _own_commands(shell: Shell) -> Iterator[Unchecked]:
    yield from (Unchecked(f"any patch that {place.where} adds", "it runs other code") for place in shell.unread)
    commands = [command for body in shell.functions.values() for command in body]
    if any(command[0].text == "default_prepare" for command in commands) or "prepare" not in shell.functions:
        for command in filter(_is_patch, commands):
            yield Unchecked(f"the patch in {command[0].where}", "the recipe applies it itself")


def _is_patch(command: Command) -> bool:
    return bool(re.match(r"patch\s|git apply\s", _text(command)))


def _text(command: Command) -> str:
    return " ".join(word.text for word in command)


def _upstream_version(shell: Shell, pkgver: Value, sources: Sequence[Source]) -> Value:
    """As the address spells it, where that is 9.9p1 for Alpine's 9.9_p1."""
    url = sources[0].urls[0] if sources else Value()
    if not pkgver.span or "{version" in url_template(url.shown, pkgver.shown):
        return pkgver
    numbers = re.findall(r"\d+", pkgver.shown)
    spelt = re.search(r"(?<![\d.])" + r"[^\d/]{1,7}".join(numbers[:9]) + r"(?!\.?\d)", url.shown)
    if spelt and numbers[1:] and pkgver.span in (found := url.group(spelt)).spans:
        return Value.computed(lambda _: found.shown, pkgver)
    return pkgver


def _as_pkgver(new: str, old: str, pkgver: str) -> str:
    """With the marks between the numbers that `pkgver` has for `old`. The bump then checks that it reads back."""
    if re.split(r"\d+", new) == re.split(r"\d+", old):
        numbers = iter(re.findall(r"\d+", new))
        return re.sub(r"\d+", lambda _: next(numbers), pkgver)
    return re.sub(r"[-._]?(?=[a-z]+\d)", "_", new, count=1)
