"""The pinned release and its upstream, from `Version`, `Source0` and `%gpgverify`."""

import posixpath
import re

from msgspec import structs

from patchbot.errors import UsageError
from patchbot.recipes.origin import index_upstream, url_template
from patchbot.recipes.probing import probe_for, template_of
from patchbot.recipes.rpm.pieces import pieces_of, spread
from patchbot.recipes.rpm.spec import Declaration, Spec
from patchbot.recipes.rpm.unknown import is_known, known
from patchbot.settings import UpstreamSettings
from patchbot.templates import expand
from patchbot.tree import Tree

COMMIT = re.compile(r"(?<![\da-f])[\da-f]{40}(?![\da-f])")
GPG_OPTION = re.compile(r"""(?:--(k|s|d)(?:eyring|ignature|ata)[= ]|(?<!\S)-(k|s|d) ?)['"]?([^\s'"]+)""")


def pinned_version(spec: Spec) -> str:
    """As upstream spells it, where the name of Source0 shows how: `2.0-rc1` for the package's `2.0~rc1`."""
    if not (tag := spec.tags.get("version")) or not tag.value:
        raise UsageError(f"{spec.text.path} has no Version tag. Set `version`.")
    version = known(tag.value, f"{spec.where(tag.statement)}: Version")
    source = spec.source(0)
    spellings = [version.replace("~", separator) for separator in ("-", "", ".", "_")]
    found = next((spelling for spelling in spellings if source and spelling in source.value), version)
    if re.search(r"[~^]", found):
        raise UsageError(f"{spec.where(tag.statement)}: {version} is not the name of a release. Set `version`.")
    # A crate's version may go on with build metadata, which the package's leaves out.
    metadata = source and re.search(rf"-{re.escape(found)}(\+[\w.+-]+)\.crate$", source.filename)
    return found + metadata[1] if metadata else found


def main_source(spec: Spec) -> Declaration:
    sources = [source for source in spec.sources if source.number == 0]
    if not sources:
        raise UsageError(f"{spec.text.path} has no Source0.")
    if len({source.value for source in sources}) > 1:
        where = spec.where(sources[0].statement)
        raise UsageError(f"{where}: Source0 depends on a condition. Settle it under `variables`.")
    return sources[0]


def source_template(spec: Spec, source: Declaration, version: str) -> str:
    template = url_template(source.url, version)
    if "{version" not in template:  # It may run into the name, as in `tzdata2026a.tar.gz`.
        probed = (template_of(source.url, url, version) for url in _urls_at(spec, source, probe_for(version)))
        return next(filter(None, probed), template)
    if version.count(".") != 1 or template.count("{version}") < 2:
        return template
    # In `1.2/demo-1.2.tar.gz`, only a longer version shows whether the folder is named after all of it.
    longer = f"{version}.73001"
    templates = (url_template(url, longer) for url in _urls_at(spec, source, longer))
    return next((each for each in templates if "{version}" in each and expand(each, version) == source.url), template)


def _urls_at(spec: Spec, source: Declaration, version: str) -> list[str]:
    if not (tag := spec.tags.get("version")):
        return []
    return [
        each.url for each in spec.edited(spread(pieces_of(spec, tag), version)).sources if each.number == source.number
    ]


def upstream(tree: Tree, folder: str, spec: Spec, version: str) -> UpstreamSettings:
    source = main_source(spec)
    where = spec.where(source.statement)
    url = known(source.url, f"{where}: Source0")
    template = source_template(spec, source, version)
    if COMMIT.search(url):
        raise UsageError(f"{where}: Source0 is a snapshot of one commit, not a release.")
    found = index_upstream(url) or UpstreamSettings(archive=template)
    if found.archive and "://" not in url:
        raise UsageError(f"{where}: Source0 has no URL.")
    if "{version" not in template:
        raise UsageError(f"{where}: the URL of Source0 does not hold the version {version}. Set `version`.")
    signed = _signed_by(spec, source)
    if not (signed and found.archive):
        return found
    signature, keyring = signed
    key = posixpath.join(folder, known(keyring.filename, f"{spec.where(keyring.statement)}: the keyring's name"))
    address = source_template(spec, signature, version) if "://" in signature.url and is_known(signature.url) else None
    # A keyring in the lookaside cache is out of reach; the pull request then says that nothing was verified.
    return structs.replace(found, key=key, signature=address) if tree.read([key]) else found


def _signed_by(spec: Spec, source: Declaration) -> tuple[Declaration, Declaration] | None:
    """The signature and the keyring that `%gpgverify` checks the source with."""
    sources = {name: each for each in spec.sources for name in (str(each.number), f"./{each.filename}")}
    for command in spec.prep or ():
        if command.statement.active and "gpgverify" in command.statement.text and command.statement.text[0] != "#":
            options = {long or short: value for long, short, value in GPG_OPTION.findall(command.arguments)}
            data, signature, keyring = (sources.get(options.get(key, "")) for key in "dsk")
            # Where the data is piped in, it is Source0 decompressed.
            if signature and keyring and (data == source or options.get("d") == "-"):
                return signature, keyring
    return None
