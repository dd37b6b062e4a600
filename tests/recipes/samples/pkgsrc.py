import hashlib

from tests.recipes.easybuild_and_pkgsrc import patch as plain_patch

PATH = "devel/demo"
HOSTILE = {"devel/demo/Makefile": "".join(f"A{n}= ${{A{n + 1}}}${{A{n + 1}}}\n" for n in range(40)) + "DISTNAME= ${A0}"}


def patch(path):
    return plain_patch(path).replace("--- a/", "$NetBSD$\n\nWhy.\n\n--- ").replace("+++ b/", "+++ ")


def files(release, patches):
    name = f"demo-{release.version}.tar.gz"
    distinfo = [
        f"BLAKE2s ({name}) = {release.digest('blake2s')}",
        f"SHA512 ({name}) = {release.digest('sha512')}",
        f"Size ({name}) = {len(release.archive)} bytes",
    ]
    for stem, text in patches.items():
        digest = hashlib.sha1(text.removeprefix("$NetBSD$\n").encode()).hexdigest()
        distinfo.append(f"SHA1 (patch-{stem}) = {digest}")
    revision = "" if release.is_new else "PKGREVISION=\t2\n"
    return {
        f"{PATH}/Makefile": f"DISTNAME=\tdemo-{release.version}\n{revision}MASTER_SITES=\t{release.site}/\n",
        f"{PATH}/distinfo": "$NetBSD$\n\n" + "".join(f"{line}\n" for line in distinfo),
        **{f"{PATH}/patches/patch-{stem}": text for stem, text in patches.items()},
    }
