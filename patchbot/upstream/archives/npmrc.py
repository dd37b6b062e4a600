"""npm's settings: which registry serves a package, and the login for it."""

import base64
import os
import posixpath
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from patchbot import lazy
from patchbot.errors import UsageError
from patchbot.tree import Tree, read_file
from patchbot.upstream.access import Access, Credentials
from patchbot.upstream.urls import printable, without_login

SETTING = lazy.regex(r"""^[ \t]*([^\s=;#]+)[ \t]*=[ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^;#\n]*))""", re.MULTILINE)
VARIABLE = lazy.regex(r"\$\{(\w+)(\?|:?-[^{}]*)?\}")
"""`${NAME}`, npm's optional `${NAME?}`, and the `${NAME:-fallback}` of pnpm and Yarn."""
PREFIX = "npm_config_"
LOGIN_KEYS = ("_authToken", "_auth", "username", "_password")
YARN_VARIABLES = {"YARN_NPM_REGISTRY_SERVER": "npmRegistryServer", "YARN_NPM_AUTH_TOKEN": "npmAuthToken"}


def npm_settings(downstream: Tree, npmrc: str | None, access: Access) -> dict[str, str]:
    """The user's file, then the repository's, then the environment, as npm ranks them.

    Only in the user's own checkout may the repository's files read variables, which they could send anywhere.
    Untrusted settings get nothing of this machine's.
    """
    is_private = not access.policy.public_only
    environment = os.environ if is_private else {}
    npmrc = npmrc or ".npmrc"
    own = _parse(read_file(downstream, npmrc) or b"") | _other_settings(
        downstream, posixpath.dirname(npmrc), environment
    )
    user = user_settings() if is_private else {}
    settings = user | _expanded(own, environment if access.root else {}) | _from_variables(environment)
    return {key: value for key, value in settings.items() if value}


def user_settings() -> dict[str, str]:
    variables = _from_variables(os.environ)
    path = Path(variables.get("userconfig") or Path.home() / ".npmrc")
    try:
        return _expanded(_parse(path.read_bytes() if path.is_file() else b""), os.environ) | variables
    except OSError as error:
        raise UsageError(f"cannot read npm's settings in {path}: {error.strerror}") from error


def registry_for(package: str, settings: Mapping[str, str]) -> str:
    registry = settings.get(f"{package.partition('/')[0]}:registry") or settings.get("registry") or default_registry()
    if variable := VARIABLE.search(registry):
        raise UsageError(f"the npm registry {printable(registry)} needs the variable {variable[1]}, which is not set")
    return registry.rstrip("/") + "/"


def default_registry() -> str:
    from packageurl.contrib.purl2url import get_download_url

    return str(get_download_url("pkg:npm/name@1")).partition("name/")[0]  # type: ignore[no-untyped-call]


def login_for(registry: str, settings: Mapping[str, str]) -> Credentials | None:
    """A login is kept under the address of its registry, or of a folder above that."""
    address = _address(registry)
    while address != "/":
        login = {name: settings.get(f"{address}/:{name}") or settings.get(f"{address}:{name}") for name in LOGIN_KEYS}
        if any(login.values()):
            return _credentials(without_login(registry), login)
        address = address.rpartition("/")[0] or "/"
    return None


def _credentials(registry: str, login: Mapping[str, str | None]) -> Credentials | None:
    if any(VARIABLE.search(value or "") for value in login.values()):
        return None  # Public packages need no login, so a variable that is not set is no error yet.
    if token := login["_authToken"]:
        return Credentials(registry, lambda: token, None)
    try:
        secret = base64.b64decode(login["_auth"] or login["_password"] or "").decode()
    except ValueError:
        raise UsageError(f"the password for {printable(registry)} in .npmrc is not in base64") from None
    user, _, password = (secret if login["_auth"] else f"{login['username']}:{secret}").partition(":")
    return Credentials(registry, lambda: password, user)


def _address(registry: str) -> str:
    return "//" + without_login(registry).rpartition("//")[2].rstrip("/")


def _from_variables(environment: Mapping[str, str]) -> dict[str, str]:
    named = {name[len(PREFIX) :]: value for name, value in environment.items() if name.lower().startswith(PREFIX)}
    return {name if name[:2] == "//" else name.lower().replace("_", "-"): text for name, text in named.items() if text}


def _parse(content: bytes) -> dict[str, str]:
    text = content.decode("utf-8-sig", "replace").replace("\r", "\n")
    return {key: "".join(values).strip() for key, *values in SETTING.findall(text)}


def _expanded(settings: Mapping[str, str], environment: Mapping[str, str]) -> dict[str, str]:
    def value(variable: re.Match[str]) -> str:
        fallback = re.sub(r"^(\?|:?-)", "", variable[2]) if variable[2] else variable[0]
        return environment.get(variable[1]) or fallback

    return {VARIABLE.sub(value, key): VARIABLE.sub(value, text) for key, text in settings.items()}


def _other_settings(downstream: Tree, folder: str, environment: Mapping[str, str]) -> dict[str, str]:
    """Yarn and Bun keep the same facts in files of their own."""
    settings: dict[str, str] = {}
    for name, read in {
        ".yarnrc": _yarn_1_settings,
        ".yarnrc.yml": _yarn_settings,
        "bunfig.toml": _bun_settings,
    }.items():
        path = posixpath.join(folder, name)
        try:
            if (content := read_file(downstream, path)) is not None:
                settings |= {
                    key: value
                    for key, value in read(content.decode("utf-8-sig"), environment)
                    if isinstance(value, str)
                }
        except (yaml.YAMLError, AttributeError, TypeError, ValueError, RecursionError) as error:
            raise UsageError(f"{path} is damaged ({type(error).__name__}), so its registry is not known") from None
    return settings


def _yarn_1_settings(text: str, environment: Mapping[str, str]) -> Iterator[tuple[str, Any]]:
    yield from re.findall(r'^"?((?:@[^:\s]+:)?registry)"? +"?([^"\s]+)', text, re.MULTILINE)


def _yarn_settings(text: str, environment: Mapping[str, str]) -> Iterator[tuple[str, Any]]:
    yarn = yaml.load(text, yaml.BaseLoader) or {}
    yarn |= {key: environment[name] for name, key in YARN_VARIABLES.items() if name in environment}
    scopes = {f"@{scope}:": section for scope, section in (yarn.get("npmScopes") or {}).items()}
    for scope, section in {"": yarn, **scopes}.items():
        yield f"{scope}registry", (registry := section.get("npmRegistryServer"))
        if token := section.get("npmAuthToken"):
            yield _token_key(registry or yarn.get("npmRegistryServer") or default_registry()), token
    for registry, login in (yarn.get("npmRegistries") or {}).items():
        yield _token_key(registry), login.get("npmAuthToken")


def _bun_settings(text: str, environment: Mapping[str, str]) -> Iterator[tuple[str, Any]]:
    install = tomllib.loads(re.sub(r"\$(\w+)", r"${\1}", text)).get("install", {})
    scopes = {f"@{scope.lstrip('@')}:": named for scope, named in install.get("scopes", {}).items()}
    for scope, named in {"": install.get("registry", {}), **scopes}.items():
        yield f"{scope}registry", named if isinstance(named, str) else named.get("url")
        if isinstance(named, dict) and "url" in named:
            yield _token_key(named["url"]), named.get("token")


def _token_key(registry: str) -> str:
    return f"{_address(registry)}/:_authToken"
