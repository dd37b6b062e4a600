"""Lines, offsets and fuzz are those that the real GNU patch prints."""

import os
import random
import re
import subprocess

import pytest

from patchbot.engine import carry
from tests.engine.world import Releases, diff, series_of
from tests.tools import require_program

CASES = int(os.environ.get("PATCHBOT_TEST_CASES", 600))
RESULT = re.compile(r"Hunk #\d+ (?:FAILED|succeeded at (-?\d+)(?: with fuzz (\d))?(?: \(offset (-?\d+))?)")


def mutated(rng, lines, alphabet):
    lines = list(lines)
    for _ in range(rng.randint(1, 5)):
        start = rng.randint(0, len(lines))
        lines[start : start + rng.choice([0, 0, 1, 2])] = rng.choices(alphabet, k=rng.choice([0, 1, 1, 4]))
    return lines


def with_uneven_context(rng, patch):
    """Cuts context from the end of some hunks, as people do by hand."""

    def cut(hunk):
        if not re.search(r"\n [^\n]*\n$", hunk[5]) or rng.random() < 0.8:
            return hunk[0]
        body = hunk[5][: hunk[5].rindex("\n ") + 1]
        return f"@@ -{hunk[1]},{int(hunk[2]) - 1} +{hunk[3]},{int(hunk[4]) - 1} @@{body}"

    return re.sub(r"@@ -(\d+),(\d+) \+(\d+),(\d+) @@(\n(?:[-+ ].*\n)+)", cut, patch)


@pytest.mark.parametrize("batch", range(3))
def test_numbers_are_those_of_gnu_patch(batch, tmp_path):
    rng = random.Random(batch)
    measured = 0
    for _ in range(CASES // 3):
        alphabet = [f"line {number}\n" for number in range(rng.choice([2, 4, 12, 60]))] + ["\n"]
        lines = rng.choices(alphabet, k=rng.randint(1, 50))
        old, patched, new = map("".join, (lines, mutated(rng, lines, alphabet), mutated(rng, lines, alphabet)))
        patch = with_uneven_context(rng, diff(old, patched, context=rng.choice([0, 1, 2, 3, 3, 3, 5])))
        if not (patch and new):
            continue
        (tmp_path / "main.c").write_text(new)
        command = [require_program("patch"), "-p1", "-f", "--verbose", "--dry-run"]
        printed = subprocess.run(command, input=patch, cwd=tmp_path, capture_output=True, text=True).stdout
        expected = [
            (int(line), int(offset or 0), int(fuzz or 0)) if line else (None, None, None)
            for line, fuzz, offset in RESULT.findall(printed)
        ]

        report = carry(series_of(patch), "new", Releases(old={"main.c": old}, new={"main.c": new}))

        assert [(hunk.line, hunk.offset, hunk.fuzz) for hunk in report.patches[0].hunks] == expected, (patch, new)
        measured += len(expected)
    assert measured > CASES // 3
