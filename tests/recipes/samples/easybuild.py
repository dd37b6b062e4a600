from tests.recipes.easybuild_and_pkgsrc import patch, sha256

PATH = "d/demo"
HOSTILE = {"d/demo/demo-1.9.eb": "a = 'x' * 9\n" + "a = a + a\n" * 99 + "name = 'demo'\nversion = a\npatches = [a]\n"}
ONLY_ADDS = True


def files(release, patches):
    def name(stem):
        """A patch is named after the release that it was last written for."""
        is_refreshed = stem == "fuzzy" and patches[stem] != patch("fuzzy.c")
        return f"demo-{release.version if is_refreshed else '1.9'}_{stem}.patch"

    listed = "".join(f"    '{name(stem)}',\n" for stem in patches)
    digests = "".join(f"    {{'{name(stem)}': '{sha256(text.encode())}'}},\n" for stem, text in patches.items())
    return {
        f"d/demo/demo-{release.version}.eb": (
            f"name = 'demo'\nversion = '{release.version}'\n\ntoolchain = SYSTEM\n\n"
            f"source_urls = ['{release.site}']\nsources = [SOURCE_TAR_GZ]\npatches = [\n{listed}]\n"
            f"checksums = [\n    {{'demo-{release.version}.tar.gz': '{release.digest('sha256')}'}},\n{digests}]\n"
        ),
        **{f"d/demo/{name(stem)}": text for stem, text in patches.items()},
    }
