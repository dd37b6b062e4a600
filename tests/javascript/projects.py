"""A JavaScript project that the real package managers install."""

import json
import os
import shutil
import subprocess

from tests.cli.packaging import Repository, diff
from tests.tools import require_program

OLD = "".join(f"exports.option{number} = 'default {number}';\n" for number in range(1, 41))
NEW = "".join(f"exports.added{number} = {number};\n" for number in range(25)) + OLD
"""Moves every hunk further than any of the tools will look."""
SETTINGS = "series:\n  - {name: npm, path: package.json}\n"
INSTALL = {
    "npm": ("npm install", "npm ci"),
    "classic": ("yarn install", "yarn install --frozen-lockfile"),
    "pnpm": ("pnpm install --no-frozen-lockfile", "pnpm install --frozen-lockfile"),
    "yarn": ("yarn install", "yarn install --immutable"),
    "bun": ("bun install", "bun install --frozen-lockfile"),
}
"""`npm` and `classic`, which is Yarn 1, are followed by patch-package."""


def fixed(text, number=8):
    return text.replace(f"'default {number}'", "'ours'")


def git_diff(old, new, path="index.js"):
    return f"diff --git a/{path} b/{path}\n" + diff(old, new, path)


class Project(Repository):
    def __init__(self, root, registry, monkeypatch):
        super().__init__(root)
        self.registry = registry
        self.monkeypatch = monkeypatch
        self.write({"patchbot.yaml": SETTINGS, ".gitignore": "node_modules\n"})

    def use(self, tool):
        self.tool = tool
        for program in {"npm": ["npm", "patch-package"], "classic": ["patch-package"]}.get(tool, [tool]):
            require_program(program)
        if tool == "classic":
            (folder := self.root.parent / "bin").mkdir()
            (folder / "yarn").symlink_to(require_program("yarn-classic"))
            self.monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
        return self

    def patching(self, tool, *names, wanted="^1.0.0", **more):
        """Has each package installed at 1.0.0, with a patch that is listed and named as the tool would."""
        self.use(tool)
        manifest = {"name": "app", "private": True, **more}
        manifest["dependencies"] = dict.fromkeys(names, wanted) | more.get("dependencies", {})
        for name in names:
            self.registry.publish(name, "1.0.0", {"index.js": OLD})
            path, inner = self.patch_path(name, "1.0.0"), f"node_modules/{name}/" if tool in ("npm", "classic") else ""
            self.write({path: git_diff(OLD, fixed(OLD), f"{inner}index.js")})
            if tool == "yarn":
                manifest["dependencies"][name] = f"patch:{name}@npm%3A1.0.0#~/{path}"
            elif tool in ("pnpm", "bun"):
                home = manifest.setdefault("pnpm", {}) if tool == "pnpm" else manifest
                home.setdefault("patchedDependencies", {})[f"{name}@1.0.0"] = path
        return self.with_manifest(manifest).install()

    def patch_path(self, name, version):
        return {
            "pnpm": f"patches/{name.replace('/', '__')}@{version}.patch",
            "bun": f"patches/{name.replace('/', '%2F')}@{version}.patch",
            "yarn": f".yarn/patches/{name.replace('/', '-')}-npm-{version}-0123456789.patch",
        }.get(self.tool, f"patches/{name.replace('/', '+')}+{version}.patch")

    def with_manifest(self, manifest, folder="."):
        return self.write({f"{folder}/package.json": json.dumps(manifest, indent=2) + "\n"})

    @property
    def manifest(self):
        return json.loads(self.read("package.json"))

    def shell(self, command, check=True):
        ran = subprocess.run(command, shell=True, cwd=self.root, capture_output=True, text=True)
        assert not (check and ran.returncode), ran.stdout + ran.stderr
        return ran

    def install(self, check=True):
        self.shell(INSTALL[self.tool][0], check)
        return self

    def installed(self, name, folder="node_modules"):
        """The package's version and its index.js after a frozen install from nothing."""
        shutil.rmtree(self / "node_modules", ignore_errors=True)
        self.shell(INSTALL[self.tool][1])
        if self.tool in ("npm", "classic"):
            assert "Warning" not in self.shell("patch-package --error-on-fail --error-on-warn").stdout
        return json.loads(self.read(f"{folder}/{name}/package.json"))["version"], self.read(f"{folder}/{name}/index.js")

    def refresh(self, *arguments, status=0):
        ran = self.run("refresh", *arguments)
        assert ran.status == status, ran.out + ran.err
        return " ".join((ran.out + ran.err).split())

    def patch_files(self):
        return sorted(path for path in self.files() if path.endswith(".patch") and "node_modules" not in path)
