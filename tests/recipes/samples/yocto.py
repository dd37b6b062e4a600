FOLDER = "meta-demo/recipes-support/demo"
PATH = f"{FOLDER}/demo_1.9.bb"
HOSTILE = {PATH: "".join(f'A{n} = "${{A{n + 1}}}${{A{n + 1}}}"\n' for n in range(40)) + 'SRC_URI = "${A0}"\n'}


def files(release, patches):
    listed = "".join(f"           file://{stem}.patch \\\n" for stem in patches if stem != "taken")
    for_musl = 'SRC_URI:append:libc-musl = " file://taken.patch"\n\n' if "taken" in patches else ""
    revision = "" if release.is_new else 'PR = "r2"\n'
    recipe = f"""LICENSE = "CLOSED"
{revision}
SRC_URI = "{release.site}/${{BP}}.tar.gz \\
{listed}           "

{for_musl}SRC_URI[sha256sum] = "{release.digest("sha256")}"
"""
    return {
        f"{FOLDER}/demo_{release.version}.bb": recipe,
        **{f"{FOLDER}/demo-{release.version}/{stem}.patch": text for stem, text in patches.items()},
    }


def bump_by_hand(package):
    (package / PATH).rename(package / PATH.replace("1.9", "1.10"))
