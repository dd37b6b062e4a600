from patchbot.recipes.vcpkg.database import tree_id
from patchbot.tree import File

PATH = "ports/demo"
HOSTILE = {f"{PATH}/portfile.cmake": "set(A x)\n" + "set(A ${A}${A})\n" * 60}
HISTORY = ["versions/d-/demo.json"]


def files(release, patches):
    revision = 0 if release.is_new else 3
    listed = "".join(f"        # For {stem}\n        {stem}.patch\n" for stem in patches)
    manifest = f'{{\n  "name": "demo",\n  "version": "{release.version}",\n'
    port = {
        f"{PATH}/vcpkg.json": manifest + '  "port-version": 3,\n' * bool(revision) + '  "description": "A demo"\n}\n',
        f"{PATH}/portfile.cmake": "vcpkg_download_distfile(ARCHIVE\n"
        f'    URLS "{release.site}/demo-${{VERSION}}.tar.gz"\n'
        f'    FILENAME "demo-${{VERSION}}.tar.gz"\n    SHA512 {release.digest("sha512")}\n)\n'
        f'vcpkg_extract_source_archive(SOURCE_PATH\n    ARCHIVE "${{ARCHIVE}}"\n{listed and "    PATCHES" + chr(10)}'
        f"{listed})\n",
        **{f"{PATH}/{stem}.patch": text for stem, text in patches.items()},
    }
    git_tree = tree_id({path.removeprefix(f"{PATH}/"): File(text.encode()) for path, text in port.items()}).hex()
    return port | {
        "versions/baseline.json": '{\n  "default": {\n    "demo": {\n'
        f'      "baseline": "{release.version}",\n      "port-version": {revision}\n    }}\n  }}\n}}\n',
        HISTORY[0]: f'{{\n  "versions": [\n    {{\n      "git-tree": "{git_tree}",\n'
        '      "version": "1.9",\n      "port-version": 3\n    }\n  ]\n}\n',
    }
