"""Reads every easyconfig in a folder, and compares each patch list with the one that EasyBuild itself sees.

    python benchmarks/easyconfigs.py EASYCONFIGS EASYBUILD_PYTHON

EASYCONFIGS is where the PyPI package easybuild-easyconfigs put its files: `easybuild/easyconfigs` in its environment.
EASYBUILD_PYTHON is the interpreter of that environment, which also has easybuild-framework and easybuild-easyblocks.
EasyBuild runs the recipes that it reads, so give this only recipes that you trust.
"""

import argparse
import json
import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from patchbot.errors import UsageError
from patchbot.recipes import easybuild
from patchbot.recipes.easybuild.easyconfig import parse
from patchbot.recipes.easybuild.parts import Part
from patchbot.recipes.text import as_text
from patchbot.report import Failure
from patchbot.settings import SeriesSettings
from patchbot.upstream import folder_tree

MOST_SECONDS, LEAST_SHARE = 30, 0.98

# Prints, for each path on standard input, the patches of the package, its extensions and its components.
ASK_EASYBUILD = """
import json, sys
from easybuild.tools.options import set_up_configuration
set_up_configuration(args=["--allow-use-as-root-and-accept-consequences", "--fetch"], silent=True)
from easybuild.framework.easyblock import EasyBlock
from easybuild.framework.easyconfig.easyconfig import EasyConfig, resolve_template
from easybuild.framework.easyconfig.templates import template_constant_dict
from easybuild.tools.filetools import create_patch_info

def patches(path):
    config = EasyConfig(path, validate=False)
    with config.allow_unresolved_templates():
        found = [create_patch_info(entry) for entry in config["patches"] + config["postinstallpatches"]]
    if config.get_ref("exts_list"):
        block = EasyBlock(config)
        for extension in block.collect_exts_file_info(fetch_files=False, verify_checksums=False):
            found += extension.get("patches", [])
        block.close_log()
    for name, version, *own in config.get_ref("components") if "components" in config else []:
        specs = {**config.get_ref("default_component_specs"), **dict(*own)}
        name, version = resolve_template([name, version], config.template_values)
        values = {**config.template_values, **template_constant_dict({"name": name, "version": version})}
        entries = resolve_template(specs.get("patches", []) + specs.get("postinstallpatches", []), values, False)
        found += map(create_patch_info, entries)
    return [[i["name"], i.get("level"), "sourcepath" in i, "copy" in i] for i in found]

answers = {}
for path in sys.stdin.read().splitlines():
    try:
        answers[path] = patches(path)
    except Exception as error:
        answers[path] = str(error)
print(json.dumps(answers))
"""


def patch_list(parts: list[Part]) -> list[list[object]]:
    return [[e.name, e.level, e.sourcepath is not None, e.copied] for part in parts for e in part.entries()]


def compare(folder: Path, python: str) -> bool:
    files = [path for path in sorted(folder.rglob("*.eb")) if b"patches" in path.read_bytes()]
    listing = "\n".join(map(str, files))
    run = subprocess.run([python, "-c", ASK_EASYBUILD], input=listing, capture_output=True, text=True)
    if run.returncode:
        sys.exit(run.stderr[-2000:])
    outcomes: Counter[str] = Counter()
    for path, expected in json.loads(run.stdout.splitlines()[-1]).items():
        if isinstance(expected, str):
            outcomes["EasyBuild could not read"] += 1
            print(f"EasyBuild: {path}: {expected[:200]}", file=sys.stderr)
            continue
        try:
            found = patch_list(parse(as_text(Path(path).name, Path(path).read_bytes()), {}).parts)
        except UsageError as error:
            outcomes["gave a reason"] += bool(expected)
            print(error, file=sys.stderr)
            continue
        if found != expected:
            outcomes["differed"] += 1
            print(f"{path}: {found} against {expected}", file=sys.stderr)
        elif expected:
            outcomes["agreed"] += 1
    share = outcomes["agreed"] / outcomes.total()
    print(f"Recipes with patches: {outcomes.total()}; {dict(outcomes)}; {share:.1%} agreed")
    return share >= LEAST_SHARE and not outcomes["differed"]


def discover(folder: Path) -> bool:
    started, cpu_started = time.perf_counter(), time.process_time()
    tree = folder_tree(folder)
    paths = tree.paths()
    found = list(easybuild.discover(tree, paths))
    seconds = time.perf_counter() - started
    print(f"Discovery: {len(found)} packages among {sum(p.endswith('.eb') for p in paths)} recipes in {seconds:.1f} s")
    print(f"Of which on the processor: {time.process_time() - cpu_started:.1f} s")

    recipes = list(easybuild.read(tree, found, SeriesSettings(name="all", path="*/*")))
    failures = [recipe.message for recipe in recipes if isinstance(recipe, Failure)]
    print(f"Series that need no setting, their upstream included: {len(recipes) - len(failures)} of {len(recipes)}")
    for reason, count in Counter(
        re.sub(r"^\S+( line \d+:)?|\S*\d\S*", "…", text)[:70] for text in failures
    ).most_common(8):
        print(f"{count:6} {reason}")
    return seconds < MOST_SECONDS


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("easyconfigs", type=Path)
    parser.add_argument("easybuild_python")
    arguments = parser.parse_args()
    sys.exit(not all([discover(arguments.easyconfigs), compare(arguments.easyconfigs, arguments.easybuild_python)]))
