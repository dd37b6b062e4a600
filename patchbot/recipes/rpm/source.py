"""A spec's sources, with their checksums in Fedora's `sources` file, its pinned release and its signing key."""

import posixpath
import re

from msgspec import structs

from patchbot import lazy
from patchbot.recipes.core.description import Checksum, Source
from patchbot.recipes.core.spans import Span
from patchbot.recipes.core.values import Fragment, Value
from patchbot.recipes.origin import url_template
from patchbot.recipes.rpm.spec import DeclaredFile, Spec
from patchbot.recipes.rpm.unknown import doubt, is_known, known
from patchbot.recipes.text import Text
from patchbot.settings import UpstreamSettings
from patchbot.templates import expand
from patchbot.tree import Tree

LOOKASIDE_LINE = lazy.regex(r"^[ \t]*(?:(\w+) \((.+)\) = ([0-9a-f]+)|([0-9a-f]{32})  (\S.*?))[ \t]*\r?$", re.MULTILINE)
GPG_OPTION = lazy.regex(r"""(?:--(k|s|d)(?:eyring|ignature|ata)[= ]|(?<!\S)-(k|s|d) ?)['"]?([^\s'"]+)""")
Lookaside = dict[str, tuple[list[Checksum], list[Span]]]
"""By each file's name: its checksum, and where the name is written."""


class SpecSource(Source, frozen=True, kw_only=True):
    declaration: DeclaredFile

    def differs_from(self, other: Source) -> bool:
        """A stand-in changes with whatever it is made from."""
        return not isinstance(other, SpecSource) or self.declaration.url != other.declaration.url


def pinned_version(spec: Spec) -> str:
    """As upstream spells it, where the name of Source0 shows how: `2.0-rc1` for the package's `2.0~rc1`."""
    if not (tag := spec.tags.get("version")) or not tag.value:
        raise Span(spec.text, 0, 0).error("there is no Version tag. Set `version`")
    version = known(tag.value, f"{spec.where(tag.statement)}: Version")
    source = spec.source(0)
    spellings = [version.replace("~", separator) for separator in ("-", "", ".", "_")]
    found = next((spelling for spelling in spellings if source and spelling in source.value), version)
    if re.search(r"[~^]", found):
        raise spec.span(tag.written).error(f"{version} is not the name of a release in Source0. Set `version`")
    # A crate's version may go on with build metadata, which the package's leaves out.
    metadata = source and re.search(rf"-{re.escape(found)}(\+[\w.+-]+)\.crate$", source.filename)
    return found + metadata[1] if metadata else found


def lookaside(text: Text | None) -> Lookaside:
    listed, text = {}, text or Text("", "")
    for line in LOOKASIDE_LINE.finditer(text.content):
        name, digest = (Span(text, *line.span(group)) for group in ((2, 3) if line[1] else (5, 4)))
        listed[name.text] = [Checksum((line[1] or "md5").lower(), digest)], [name]
    return listed


def sources(spec: Spec, listed: Lookaside) -> list[SpecSource]:
    """Source0 comes first. Without one, there are none."""
    is_conditional = len({each.value for each in spec.sources if each.number == 0}) > 1

    def source(declared: DeclaredFile) -> SpecSource:
        def value(text: str) -> Value:
            why = None if is_known(text) else doubt(text)
            why = (
                "depends on a condition. Settle it under `variables`" if is_conditional and not declared.number else why
            )
            unknown = (spec.span(declared.written), f"Source{declared.number} {why}") if why else None
            return Value(Fragment("…" if why else text, None, tuple(map(spec.span, declared.inputs)), unknown))

        checksums, names = listed.get(declared.filename, ((), ()))
        urls = [value(declared.url)] if ":" in declared.url or not is_known(declared.url) else []
        name = value(declared.filename)
        return SpecSource(urls=urls, name=name, checksums=checksums, listed_at=names, declaration=declared)

    return [source(each) for each in sorted(spec.sources, key=lambda each: each.number != 0) if spec.source(0)]


def with_key(found: UpstreamSettings, tree: Tree, folder: str, spec: Spec, version: str) -> UpstreamSettings:
    """Adds the signature and the keyring that `%gpgverify` checks Source0 with."""
    by_name = {name: each for each in spec.sources for name in (str(each.number), f"./{each.filename}")}
    for command in spec.prep or ():
        if command.statement.active and "gpgverify" in command.statement.text and command.statement.text[0] != "#":
            options = {long or short: value for long, short, value in GPG_OPTION.findall(command.arguments)}
            data, signature, keyring = (by_name.get(options.get(key, "")) for key in "dsk")
            # Where the data is piped in, it is Source0 decompressed.
            if found.archive and signature and keyring and (data == spec.source(0) or options.get("d") == "-"):
                name = known(keyring.filename, f"{spec.where(keyring.statement)}: the keyring's name")
                stem = found.archive.rpartition(".")[0]
                rest = signature.url.removeprefix(expand(stem, version))
                address = url_template(rest, version) if rest == signature.url else stem + rest
                # A keyring in the lookaside cache is out of reach; the report then says that nothing was verified.
                if tree.read([key := posixpath.join(folder, name)]):
                    return structs.replace(
                        found, key=key, signature=address if "://" in address and is_known(address) else None
                    )
    return found
