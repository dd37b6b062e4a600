PATH = "package/demo"
HOSTILE = {
    "package/demo/demo.mk": "".join(f"A{n} = $(A{n + 1})$(A{n + 1})\n" for n in range(40))
    + "DEMO_VERSION = $(A0)\n$(eval $(generic-package))\n"
}
NUMBERS = {"fuzzy": 1, "same": 2, "taken": 3}


def files(release, patches):
    names = {f"000{NUMBERS[stem]}-{stem}.patch": text for stem, text in patches.items()}
    fixes = [name for name in names if "fuzzy" not in name]
    cves = "".join(f"# {name}\nDEMO_IGNORE_CVES += CVE-2030-{name[:4]}\n\n" for name in fixes)
    archive = f"demo-{release.version}.tar.gz"
    return {
        f"{PATH}/demo.mk": f"DEMO_VERSION = {release.version}\nDEMO_SITE = {release.site}\n\n{cves}"
        "$(eval $(generic-package))\n",
        f"{PATH}/demo.hash": f"# From {release.site}/{archive}.sums\n"
        + "".join(f"{kind}  {release.digest(kind)}  {archive}\n" for kind in ("md5", "sha256")),
        ".checkpackageignore": "".join(f"{PATH}/{name} lib_patch.Upstream\n" for name in fixes)
        + "package/other/0001-other.patch lib_patch.Sob\n",
        **{f"{PATH}/{name}": text for name, text in names.items()},
    }
