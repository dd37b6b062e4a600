"""A dropped patch's line goes only where the rest of the file means the same without it."""

import pytest

from patchbot.recipes import lists
from patchbot.recipes.text import as_text


def without_fix(content):
    return lists.without(as_text("build", content.encode()), ["p/fix.patch", "p/keep.patch"], ["p/fix.patch"]).decode()


@pytest.mark.parametrize(
    "content",
    [
        'PATCHES=(\n\t"${FILESDIR}"/fix.patch\n\t"${FILESDIR}"/keep.patch\n)\n',
        "files(\n  'keep.patch',\n  'fix.patch',\n)\n",
        "files(\n  'fix.patch',\n  'keep.patch',\n)\n",
        "set(PATCHES\n  fix.patch\n)\n",
        'patches:\n  - patch_file: "p/fix.patch"\n  - patch_file: "p/keep.patch"\n',
        "sources:\n- {type: patch, path: p/fix.patch}\n- {type: file, path: a}\n",
        '[\n  {"type": "patch", "path": "p/fix.patch"},\n  {"type": "patch", "path": "p/keep.patch"}\n]\n',
        "RUN cd x && \\\n  patch -p1 < fix.patch && \\\n  make\n",
        "RUN set -e; \\\n  git apply fix.patch; \\\n  make\n",
        "COPY p /tmp/\nRUN git apply /tmp/fix.patch\nRUN make\n",
        "COPY p/fix.patch /tmp/\nRUN cat /tmp/* | patch\n",
        "all:\n\tpatch --input=p/fix.patch\n\tmake\n",
        "script:\n  - git apply p/fix.patch\n  - make\n",
    ],
)
def test_the_line_goes(content):
    assert without_fix(content) == "".join(line for line in content.splitlines(True) if "fix" not in line)


@pytest.mark.parametrize(
    "content",
    [
        "Add(demo\n  URL x\n  PATCH_COMMAND patch -i fix.patch\n  COMMAND patch -i keep.patch\n)\n",
        "port(\n  PATCHES fix.patch\n  keep.patch\n)\n",
        'run([\n  "git", "apply",\n  "p/fix.patch",\n])\n',
        "command:\n  - patch\n  - -i\n  - p/fix.patch\n",
        'apply(\n  "p/fix.patch",\n  strip=1,\n)\n',
        'PATCH = (\n  "p/fix.patch"\n)\n',
        "path:\n  p/fix.patch\n",
        "- p/fix.patch:\n    strip: 0\n",
        "- path: p/fix.patch\n  type: patch\n",
        "- {paths: [p/fix.patch, other.patch]}\n",
        "ARG PATCH=fix.patch\nRUN git apply $PATCH\n",
        "export PATCH=fix.patch\ngit apply $PATCH\n",
        "patch = fix.patch\n",
        "cp p/fix.patch /tmp/a\ngit apply /tmp/a\n",
        'test -n "$X" &&\ngit apply fix.patch\nmake\n',
        'test -n "$X" && \\\n  git apply fix.patch; \\\n  make\n',
        "RUN if true; then \\\n  git apply fix.patch; \\\n  fi\n",
        "- run: |\n    git apply fix.patch\n- run: make\n",
        "source=(\n  demo.tgz\n  fix.patch\n)\nsums=(\n  SKIP\n  SKIP\n)\n",
    ],
)
def test_the_line_is_left_to_a_person(content):
    assert without_fix(content) == content


def test_an_emptied_yaml_list_stays_a_list():
    assert without_fix("patches: # Ours\r\n  - fix.patch\r\nnext: 1\r\n") == "patches: [] # Ours\r\nnext: 1\r\n"
