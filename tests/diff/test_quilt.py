"""quilt's form of a diff is the real GNU diff's, down to which of several equal lines count as changed."""

import os
import random
import subprocess

import pytest

from patchbot.diff.quilt import quilt_form
from tests.tools import require_program

CASES = int(os.environ.get("PATCHBOT_TEST_CASES", 300))


def random_sides(rng):
    common = ["\n", "}\n", "\treturn 0;\n", f"static int {'long_name_' * 3} (void)   {{\n"]
    common += [f"{rng.choice(['', ' '])}line {number}\n" for number in range(rng.choice([0, 3, 40]))]
    novelty = rng.choice([0, 0.3, 0.8, 0.9])

    def lines(count):
        return [f" new {rng.random()}\n" if rng.random() < novelty else rng.choice(common) for _ in range(count)]

    old = lines(rng.choice([1, 8, 40, 150, 600]))
    new = list(old)
    for _ in range(rng.randint(1, 6)):
        start = rng.randint(0, len(new))
        new[start : start + rng.choice([0, 0, 1, 3, 30])] = lines(rng.choice([0, 1, 2, 5, 25, 90]))
    return ["".join(side).encode()[: -1 if rng.random() < 0.1 else None] or b"x\n" for side in (old, new)]


@pytest.mark.parametrize("batch", range(3))
def test_hunks_are_those_of_gnu_diff(batch, tmp_path):
    rng = random.Random(batch)
    for _ in range(CASES // 3):
        old, new = random_sides(rng)
        (tmp_path / "old").write_bytes(old)
        (tmp_path / "new").write_bytes(new)
        command = [require_program("diff"), "-up", "--label=a/main.c", "--label=b/main.c", "old", "new"]

        expected = subprocess.run(command, cwd=tmp_path, capture_output=True).stdout

        assert quilt_form(b"", [("main.c", old, new)]) == expected
