PATH = "recipe"
HOSTILE = {f"{PATH}/meta.yaml": '{% set a = "x" %}\n' + "{% set a = a ~ a %}\n" * 60 + "package:\n  name: demo\n"}


def files(release, patches):
    listed = "".join(f"    # For {stem}\n    - patches/{stem}.patch\n" for stem in patches)
    return {
        f"{PATH}/meta.yaml": f'{{% set version = "{release.version}" %}}\n\n'
        "package:\n  name: demo\n  version: {{ version }}\n\n"
        f"source:\n  url: {release.site}/demo-{{{{ version }}}}.tar.gz\n  sha256: {release.digest('sha256')}\n"
        + (listed and f"  patches:\n{listed}")
        + f"\nbuild:\n  number: {0 if release.is_new else 3}\n",
        **{f"{PATH}/patches/{stem}.patch": text for stem, text in patches.items()},
    }
