PATH = "recipe"
LISTS = "".join(f"  a{n + 1}: &a{n + 1} [{{if: x, then: *a{n}, else: *a{n}}}]\n" for n in range(40))
HOSTILE = {f"{PATH}/recipe.yaml": f"package:\n  a0: &a0 []\n{LISTS}source: *a40\n"}


def files(release, patches):
    listed = "".join(f"    - if: py > 38\n      then:\n        - {stem}.patch\n" for stem in patches)
    return {
        f"{PATH}/recipe.yaml": f'context:\n  version: "{release.version}"\n  build: {0 if release.is_new else 3}\n\n'
        "package:\n  name: demo\n  version: ${{ version }}\n\n"
        f"source:\n  url: {release.site}/demo-${{{{ version }}}}.tar.gz\n  sha256: {release.digest('sha256')}\n"
        + (listed and f"  patches:\n{listed}")
        + "\nbuild:\n  number: ${{ build + 100 }}\n",
        **{f"{PATH}/{stem}.patch": text for stem, text in patches.items()},
    }
