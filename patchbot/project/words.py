"""What the name of a variable in a build says: that it holds a version or a digest, and whose."""

from patchbot import lazy
from patchbot.project.locations import Located
from patchbot.upstream.versions import lead

REF_WORDS = {"tag", "ref", "rev", "revision", "branch"}
VERSION_WORDS = {*REF_WORDS, "version", "ver", "v", "pv", "pkgver", "release", "rel"}
HASHES = ("md5", "sha1", "sha224", "sha256", "sha384", "sha512", "sha3", "b2", "b3", "blake2b", "blake3", "rmd160")
DIGEST_WORDS = {"sha", "sum", "checksum", "hash", "digest", "integrity", "commit", "id"}
DIGEST_WORDS |= {kind + end for kind in HASHES for end in ("", "sum", "sums")}
GENERAL_WORDS = {
    *VERSION_WORDS,
    *DIGEST_WORDS,
    *("arg", "env", "export", "set", "define", "global", "readonly", "local", "const", "let", "var", "default"),
    *("pkg", "package", "upstream", "source", "src", "current", "git", "b", "tags", "refs", "releases", "download"),
    *("makefile", "dockerfile", "archive", "tarball", "tar", "gz", "txt", "major", "minor", "series", "short"),
}
"""What may stand between a project's name and its version, and names no project."""
WORD = lazy.regex(r"[A-Z]?[a-z0-9]+|[A-Z][A-Z0-9]*(?![a-z])")
KEY = lazy.regex(r"([A-Za-z_][\w.-]*)\W*v?$")
REACH = 200
"""How many characters before a value can say whose it is."""


def words_of(text: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in WORD.findall(text))


def stem_of(text: str) -> tuple[str, ...]:
    """What a variable's name says beyond that it holds a version: `curl` of CURL_VERSION, and nothing of pkgver."""
    return tuple(word for word in words_of(text) if word not in GENERAL_WORDS)


def key_before(code: str) -> str:
    """The name under which the value that follows is held."""
    found = KEY.search(code[-REACH:])
    return found[1] if found else ""


def key_of(place: Located) -> str:
    content, at = place.text.content, place.starts[0]
    return key_before(content[content.rfind("\n", 0, at) + 1 : at])


def is_named_version(code: str) -> bool:
    """Whether a version follows under a key that says whose it is, as after `GOSU_VERSION=`."""
    key = key_before(code)
    return bool(stem_of(key) and VERSION_WORDS.intersection(words_of(key)))


def twin_lines(place: Located) -> str | None:
    """Why the place cannot be moved unasked: two packages in one file may have the same version by chance."""
    if len(place.lines) == 1 or place.location.every or stem_of(key_of(place)):
        return None
    return (
        f"{place.text.path}: `{place.location.pattern}` matches on lines {', '.join(map(str, place.lines[:10]))}, "
        "which may belong to different projects. Make it match just one, or add `every: true` beside it."
    )


def number_of(version: str) -> str:
    """1.2 of v1.2."""
    return version.removeprefix(lead(version)) or version
