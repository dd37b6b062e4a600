PATH = "demo.spec"
HOSTILE = {PATH: "".join(f"%define a{n} %a{n + 1}%a{n + 1}\n" for n in range(40)) + "Version: %a0\nPatch: a.patch\n"}


def files(release, patches):
    declarations = "".join(f"Patch: {stem}.patch\n" for stem in patches)
    spec = (
        f"Name: demo\nVersion: {release.version}\nRelease: {1 if release.is_new else 3}%{{?dist}}\n"
        f"Source: {release.site}/demo-%{{version}}.tar.gz\n{declarations}\n"
        "%prep\n%autosetup -p1\n\n%changelog\n%autochangelog\n"
    )
    return {
        PATH: spec,
        "sources": f"SHA512 (demo-{release.version}.tar.gz) = {release.digest('sha512')}\n",
        **{f"{stem}.patch": text for stem, text in patches.items()},
    }
