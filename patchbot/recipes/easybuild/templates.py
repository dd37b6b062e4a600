"""What EasyBuild defines for every easyconfig: constants, and templates such as `%(version)s`."""

import re
from collections.abc import Mapping
from typing import Any

from patchbot import lazy
from patchbot.recipes.easybuild.terms import Term
from patchbot.recipes.origin import PYPI

TEMPLATE = lazy.regex(r"%\((\w+)\)s")
MAX_NAME_LENGTH = 2000

GITHUB = "https://github.com/%(github_account)s/"
BITBUCKET = "https://bitbucket.org/%(bitbucket_account)s/%(namelower)s/"
STEMS = {
    "SOURCE": "%(name)s-%(version)s",
    "SOURCELOWER": "%(namelower)s-%(version)s",
    "SOURCE_LOWER": "%(namelower)s-%(version)s",
    "VERSION": "%(version)s",
    "V_VERSION": "v%(version)s",
}
ARCHIVES = ("tar.gz", "tar.xz", "tar.bz2", "tar.Z", "tar", "tgz", "txz", "tbz2", "tb2", "gtgz", "xz", "zip")
ENDINGS = {
    **{ending.upper().replace(".", "_"): f".{ending}" for ending in ARCHIVES},
    "WHL": "-py2.py3-none-any.whl",
    "PY2_WHL": "-py2-none-any.whl",
    "PY3_WHL": "-py3-none-any.whl",
}
SITES = {
    "APACHE_SOURCE": "https://archive.apache.org/dist/%(namelower)s",
    "BITBUCKET_DOWNLOADS": BITBUCKET + "downloads",
    "BITBUCKET_SOURCE": BITBUCKET + "get",
    "FTPGNOME_SOURCE": "https://ftp.gnome.org/pub/GNOME/sources/%(namelower)s/%(version_major_minor)s",
    "GITHUB_SOURCE": GITHUB + "%(name)s/archive",
    "GITHUB_LOWER_SOURCE": GITHUB + "%(namelower)s/archive",
    "GITHUB_RELEASE": GITHUB + "%(name)s/releases/download/v%(version)s",
    "GITHUB_LOWER_RELEASE": GITHUB + "%(namelower)s/releases/download/v%(version)s",
    "GNU_SOURCE": "https://ftpmirror.gnu.org/gnu/%(namelower)s",
    "GNU_FTP_SOURCE": "https://ftp.gnu.org/gnu/%(namelower)s",
    "GNU_SAVANNAH_SOURCE": "https://download-mirror.savannah.gnu.org/releases/%(namelower)s",
    "GOOGLECODE_SOURCE": "http://%(namelower)s.googlecode.com/files",
    "LAUNCHPAD_SOURCE": "https://launchpad.net/%(namelower)s/%(version_major_minor)s.x/%(version)s/+download/",
    "PYPI_SOURCE": PYPI + "%(nameletter)s/%(name)s",
    "PYPI_LOWER_SOURCE": PYPI + "%(nameletterlower)s/%(namelower)s",
    "SOURCEFORGE_SOURCE": "https://download.sourceforge.net/%(namelower)s",
    **{
        f"XORG_{kind.upper()}_SOURCE": f"https://xorg.freedesktop.org/archive/individual/{kind}/"
        for kind in ("data", "lib", "proto", "util", "xcb")
    },
}
CONSTANTS: Mapping[str, Any] = {
    "SYSTEM": {"name": "system", "version": "system"},
    **SITES,
    # EasyBuild 5 also writes GITHUB_LOWER_SOURCE as GITHUB_URL_LOWER.
    **{re.sub("_SOURCE|_LOWER", "", name) + "_URL" + "_LOWER" * ("LOWER" in name): url for name, url in SITES.items()},
    "BITBUCKET_GET_URL": SITES["BITBUCKET_SOURCE"],
    "FTP_GNOME_URL": SITES["FTPGNOME_SOURCE"],
    **{f"{stem}_{kind}": start + end for stem, start in STEMS.items() for kind, end in ENDINGS.items()},
}
ALIASES = {
    "build_deps": "builddependencies",
    "deps": "dependencies",
    "exts_default_class": "exts_defaultclass",
    "exts_default_opts": "exts_default_options",
    "post_install_patches": "postinstallpatches",
    "version_prefix": "versionprefix",
    "version_suffix": "versionsuffix",
    "name_letter": "nameletter",
    "name_letter_lower": "nameletterlower",
    "name_lower": "namelower",
    "toolchain_ver": "toolchain_version",
}
"""Other spellings of parameters and templates."""
LANGUAGES = {"cuda": "cuda", "cudacore": "cuda", "java": "java", "perl": "perl", "python": "py", "r": "r"}
"""The dependencies whose versions have templates, with their prefixes."""


def package_templates(name: str, version: str) -> dict[str, str]:
    parts = dict(zip(("major", "minor", "patch"), version.split("."), strict=False))
    spans = ["major", "minor", "patch", "major_minor", "minor_patch", "major_minor_patch"]
    return {
        "name": name,
        "namelower": name.lower(),
        "nameletter": name[:1],
        "nameletterlower": name[:1].lower(),
        "version": version,
        **{
            spelling: ".".join(parts[part] for part in span.split("_"))
            for span in spans
            if span.split("_")[-1] in parts
            for spelling in (f"version_{span}", f"ver_{span.replace('or', '')}")
        },
    }


def dependency_templates(dependency: Term) -> dict[str, str]:
    match dependency.value:
        case [Term(str(name)), Term(str(version)), *_] if prefix := LANGUAGES.get(name.lower()):
            parts = version.split(".")
            values = {"_ver": version, "_maj_ver": parts[0], "_short_ver": ".".join(parts[:2])}
            values |= {"_min_ver": parts[1]} if parts[1:] else {}
            return {prefix + end: value for key, value in values.items() for end in (key, key.replace("_", ""))}
    return {}


def fill(term: Term, templates: Mapping[str, str], text: str | None = None) -> str:
    """The term's string, or else `text`, with its templates filled in. Their values may hold templates in turn."""
    text = term.string() if text is None else text
    for _ in range(3):
        if len(text) > MAX_NAME_LENGTH or any(
            len(templates.get(n, "")) > MAX_NAME_LENGTH for n in TEMPLATE.findall(text)
        ):
            raise term.error(f"a name is longer than the limit of {MAX_NAME_LENGTH} characters")
        if not text.isprintable():
            raise term.error("a name holds a character that cannot be printed")
        if not (unfilled := TEMPLATE.search(text)):
            return text
        text = TEMPLATE.sub(lambda match: templates.get(ALIASES.get(match[1], match[1]), match[0]), text)
    raise term.error(f"%({unfilled and unfilled[1]})s is not known here; give it under `variables`")
