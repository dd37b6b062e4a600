PATH = "debian"
HOSTILE = {"debian/watch": "version=4\n" + "https://example.org/ demo-" + "(a*)*" * 9999}
HISTORY = WRITTEN_BY_HAND = ["debian/changelog"]


def files(release, patches):
    return {
        "debian/changelog": (
            f"demo ({release.version}-3) unstable; urgency=medium\n\n  * Package it.\n\n"
            " -- Packager <packager@example.org>  Mon, 01 Jan 2024 00:00:00 +0000\n"
        ),
        "debian/source/format": "3.0 (quilt)\n",
        "debian/watch": f"version=4\n{release.site}/ demo-@ANY_VERSION@\\.tar\\.gz\n",
        "debian/patches/series": "".join(f"{stem}.patch\n" for stem in patches),
        **{f"debian/patches/{stem}.patch": text for stem, text in patches.items()},
    }


def bump_by_hand(package):
    """As `dch -v 1.10-1` does."""
    log = package.read(HISTORY[0])
    package.write({HISTORY[0]: log.replace("1.9-3) unstable", "1.10-1) UNRELEASED") + "\n" + log})
