"""Has the package manager update a lock file, in a scratch folder that holds none of the repository's code."""

import json
import posixpath
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml
from msgspec import Struct

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.plan import LockUpdate
from patchbot.recipes.javascript import patched_dependencies, yarn
from patchbot.recipes.javascript.documents import DataDocument, parse_document, section
from patchbot.recipes.javascript.locks import Lock, parse_lock, read_lock
from patchbot.recipes.javascript.patched import Patched, asking_for
from patchbot.recipes.javascript.project import MANIFEST, YARN_SETTINGS, Project, declarations_in, read_project
from patchbot.recipes.javascript.ranges import split_alias
from patchbot.recipes.javascript.recipe import COMMANDS
from patchbot.recipes.text import Replacement, as_text
from patchbot.tree import SYMLINK, Tree, inside

RESOLVING = lazy.regex(
    r"packages|catalog\w*|overrides|resolutions|package-?extensions|\w*patche[sd]\w*|[\w-]*peer[\w-]*|dedupe[\w-]*"
    r"|[\w-]*workspace-?(packages|lockfile)|[\w-]*-lockfile[\w-]*|excludeLinksFromLockfile|lockfile-?(version|include.*)"
    r"|ignoredOptionalDependencies|minimum-?release-?age[\w-]*|min-release-age|resolution-?mode|time-?based|before"
    r"|install-(links|strategy)|supportedArchitectures|(neverBuilt|onlyBuilt)Dependencies|trustPolicy\w*|blockExotic\w*"
    r"|compressionLevel|checksumBehavior|defaultProtocol|enableTransparentWorkspaces|nodeLinker|npmMinimalAgeGate"
    r"|npmPreapprovedPackages",
    re.IGNORECASE,
)
"""The repository's settings that are passed on: those that shape a lock file. Others may name code to run."""
REGISTRY = lazy.regex(r"(@[\w.~-]+:)?registry")
LOGIN = lazy.regex(r"(//\S+):(_authToken|_auth|username|_password)")
LOCAL = lazy.regex(r"(?:file|link|portal):(.+)")
SETTINGS = lazy.regex(r"(^|/)(\.[^/]*|bunfig\.toml|pnpm-workspace\.yaml)$|(^|/)(node_modules|\.git)/")
"""Where a package manager looks for settings or code. A patch or a local dependency may not pose as one of these."""
NO_CODE = {
    "GIT_ALLOW_PROTOCOL": "none",  # A dependency from git is built when it is fetched, whatever the options say.
    "DO_NOT_TRACK": "1",
    "npm_config_audit": "false",
    "npm_config_fund": "false",
    "npm_config_update_notifier": "false",
    "npm_config_manage_package_manager_versions": "false",
    "YARN_IGNORE_PATH": "1",
}
OPTIONS = {
    "pnpm": " --ignore-pnpmfile --config.manage-package-manager-versions=false --config.package-manager-strict=false",
    "yarn classic": " --ignore-engines --non-interactive --no-bin-links",
}
YARN_NO_CODE = {"ENABLE_SCRIPTS": "0", "ENABLE_TELEMETRY": "0", "ENABLE_NETWORK": "0", "ENABLE_IMMUTABLE_INSTALLS": "0"}


class Scratch(Struct, frozen=True):
    folder: Path
    """Empty. It stands for the top of the repository."""
    run: Callable[[str, Path, Mapping[str, str]], None]
    """Runs a command in a folder with more variables, and raises UsageError if it fails."""
    npm: Mapping[str, str]
    """npm's settings for the project, the repository's among them."""
    default_registry: str


def relock(tree: Tree, updates: Sequence[LockUpdate], scratch: Scratch) -> bytes:
    """The new content of the updates' lock file. `tree` has every other edit already."""
    lock = read_lock(tree, updates[0].path)
    project = read_project(tree, posixpath.join(posixpath.dirname(lock.text.path), MANIFEST))
    _refuse_code(project, lock)
    # A range leads to its newest release, or stays where it is. So the exact version is locked first.
    exact, ranges = dict(project.documents), {}
    for update in updates:
        for one in asking_for(project, update.package, update.version):
            if update.former != update.version != one.range:
                ranges[one.name, one.specifier] = specifier = split_alias(one.specifier)[0] + update.version
                exact[one.path] = exact[one.path].with_value(one.keys, specifier)
    if ranges:
        lock = _with_yarn_ranges(_install(project, exact, lock, scratch), ranges)
    new = _install(project, project.documents, lock, scratch)
    for update in updates:
        if update.version not in new.versions(update.package):
            raise UsageError(f"It did not choose {update.package} {update.version}")
    return new.text.replace()


def left_unpatched(lock: Lock, update: LockUpdate) -> str | None:
    """Another package may go on asking for the old version, which loses the patch."""
    if update.former == update.version or update.former not in lock.versions(update.package):
        return None
    return (
        f"{lock.text.path} still has {update.package} {update.former}, which another package asks for. Give that "
        f"version its patch again, or override it with {update.version}."
    )


def _refuse_code(project: Project, lock: Lock) -> None:
    everything = json.dumps([document.data for document in project.documents.values()], default=str, skipkeys=True)
    if found := re.search(r"pnpmfileChecksum|configDependencies|[\"@]exec(:|%)", lock.text.content + everything):
        raise UsageError(f"It would run the repository's code, for `{found[0].strip('@:%' + chr(34))}`")


def _install(project: Project, documents: Mapping[str, DataDocument], lock: Lock, scratch: Scratch) -> Lock:
    root, variables = project.root, NO_CODE
    files = _inputs(project, lock) | {path: _harmless(document, lock) for path, document in documents.items()}
    files[lock.text.path] = lock.text.replace()
    passed_on = (key for key in scratch.npm if any(kind.fullmatch(key) for kind in (RESOLVING, REGISTRY, LOGIN)))
    settings = {".npmrc": "".join(f"{key}={scratch.npm[key]}\n" for key in passed_on)}
    if lock.manager == "yarn classic":
        registry = f"registry {json.dumps(scratch.npm['registry'])}\n" if "registry" in scratch.npm else ""
        settings[".yarnrc"] = f"{registry}disable-self-update-check true\n"
    if lock.manager == "yarn":
        own = json.loads(files.get(posixpath.join(root, YARN_SETTINGS), b"{}"))
        settings[YARN_SETTINGS] = yaml.safe_dump(own | _yarn_registries(scratch))
        variables = NO_CODE | {f"YARN_{name}": value for name, value in YARN_NO_CODE.items()}
    files |= {posixpath.join(root, name): text.encode(errors="replace") for name, text in settings.items()}
    for path, data in files.items():
        (scratch.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (scratch.folder / path).write_bytes(data)

    scratch.run(COMMANDS[lock.manager] + OPTIONS.get(lock.manager, ""), scratch.folder / root, variables)
    written = as_text(lock.text.path, (scratch.folder / lock.text.path).read_bytes())
    content = written.content.replace("\r\n", "\n")
    for name in _built(project.manifest, lock):
        content = re.sub(rf'(\n    "?{re.escape(name)}"?:\n      built: )false', r"\1true", content)
    new = parse_lock(as_text(written.path, lock.text.replace([Replacement(0, len(lock.text.content), content)])))
    # pnpm 11 lists patches in another form than pnpm 10, under the same number.
    forms = {type(entry) for one in (lock, new) for entry in one.patches.values()}
    if (new.manager, new.format) != (lock.manager, lock.format) or len(forms) > 1:
        raise UsageError("The version that is installed here writes another format of lock file")
    return new


def _inputs(project: Project, lock: Lock) -> dict[str, bytes]:
    """The patches that the lock file names, and the dependencies that lie in the repository."""
    patched: list[Patched] = [*patched_dependencies.find(project), *yarn.find(project)]
    files = {listed.path: listed.patch.content for one in patched for listed in one.listed if not listed.patch.problem}
    files |= _local_files(project)
    files = {path: content for path, content in files.items() if inside(path) and not SETTINGS.search(path)}
    # npm prepares a linked folder even with scripts off. Yarn runs nothing, but hashes the folder as it is.
    manifests = [path for path in files if posixpath.basename(path) == MANIFEST and lock.manager != "yarn"]
    return files | {path: _harmless(parse_document(as_text(path, files[path])), lock) for path in manifests}


def _local_files(project: Project) -> dict[str, bytes]:
    """A dependency in the repository may have such dependencies too."""
    tree, files, waiting = project.tree, dict[str, bytes](), list(project.declarations)
    while waiting:
        one = waiting.pop()
        local = LOCAL.fullmatch(one.specifier)
        if not local or not (path := inside(posixpath.join(posixpath.dirname(one.path), local[1]))):
            continue
        paths = {path, *(name for name in tree.paths(path) if "node_modules/" not in name)} - files.keys()
        found = {name: file.content for name, file in tree.read(paths).items() if file.mode != SYMLINK}
        files |= found
        if (manifest := posixpath.join(path, MANIFEST)) in found:
            waiting += declarations_in(parse_document(as_text(manifest, found[manifest])), is_root=False)
    return files


def _harmless(document: DataDocument, lock: Lock) -> bytes:
    """Scripts keep their names, of which npm's lock file takes note."""
    if posixpath.basename(document.path) != MANIFEST:
        return json.dumps(_resolving(document.data), default=str, skipkeys=True).encode()
    meta = {
        name: section(document.data, "dependenciesMeta", name) | {"built": False} for name in _built(document, lock)
    }
    safe = {
        "scripts": dict.fromkeys(document.section(("scripts",)), "exit 0"),
        "pnpm": _resolving(document.section(("pnpm",))),
        "dependenciesMeta": document.section(("dependenciesMeta",)) | meta,
    }
    return json.dumps({key: safe.get(key, value) for key, value in document.data.items()}, indent=2).encode()


def _resolving(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in settings.items() if RESOLVING.fullmatch(str(key))}


def _built(manifest: DataDocument, lock: Lock) -> list[str]:
    """Yarn runs these packages' code even with scripts off, so the mark is taken away while it works."""
    meta = manifest.section(("dependenciesMeta",)) if lock.manager == "yarn" else {}
    return [name for name in meta if section(meta, name).get("built")]


def _yarn_registries(scratch: Scratch) -> dict[str, Any]:
    """Yarn may reach the registries and nothing else, so it fetches and builds nothing from git."""
    registries = {"registry": scratch.default_registry}
    registries |= {key: url for key, url in scratch.npm.items() if REGISTRY.fullmatch(key)}
    addresses = [urlsplit(url) for url in registries.values()]
    tokens = {key: token for key, token in scratch.npm.items() if key.endswith(":_authToken")}
    logins = {key.rpartition(":")[0].rstrip("/"): token for key, token in tokens.items() if LOGIN.fullmatch(key)}
    return {
        "npmRegistryServer": registries.pop("registry"),
        "npmScopes": {key[1:].partition(":")[0]: {"npmRegistryServer": url} for key, url in registries.items()},
        "npmRegistries": {address: {"npmAuthToken": token, "npmAlwaysAuth": True} for address, token in logins.items()},
        "networkSettings": {address.hostname: {"enableNetwork": True} for address in addresses},
        "unsafeHttpWhitelist": [address.hostname for address in addresses if address.scheme == "http"],
    }


def _with_yarn_ranges(lock: Lock, exact: Mapping[tuple[str, str], str]) -> Lock:
    """Yarn looks a version up by the very range that asks for it."""
    content = lock.text.content
    for (name, wanted), version in exact.items() if lock.manager.startswith("yarn") else ():
        protocol = "npm:" if lock.manager == "yarn" and not wanted.startswith("npm:") else ""
        old, new = f"{name}@{protocol}{version}", f"{name}@{protocol}{wanted}"
        header = re.search(rf'^(?!\s)(?:.*, )?("?{re.escape(old)}"?)(?=,|:\r?$)', content, re.MULTILINE)
        if header and not lock.at(new):
            both = header[1].replace(old, f"{old}, {new}") if lock.manager == "yarn" else f'{header[1]}, "{new}"'
            content = content[: header.start(1)] + both + content[header.end(1) :]
    return parse_lock(as_text(lock.text.path, lock.text.bom.encode() + content.encode(errors="surrogateescape")))
