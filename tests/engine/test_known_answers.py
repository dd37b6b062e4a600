"""Programs, patches and upstream histories are generated together, so the right result is known by construction.

Every line has an identity that its text does not show: bodies are drawn from a small pool and copied freely.
"""

import os
import random
from collections import Counter
from dataclasses import dataclass, replace
from itertools import count

from patchbot.engine import carry, patched_files
from tests.engine.world import Releases, diff, series_of

CASES = int(os.environ.get("PATCHBOT_TEST_CASES", 600))
COMMON = ["lock(state);", "unlock(state);", "flush(buffer);", "count += 1;", "check(result);", ""]


@dataclass(frozen=True)
class Line:
    id: int
    code: str
    depth: int = 1


class Project:
    def __init__(self, rng):
        self.rng = rng
        self.ids = count()
        self.names_at_pin = set()
        self.files = {"main.c": {}, "other.c": {}}
        for _ in range(rng.randint(2, 6)):
            self.add_function()

    def line(self):
        number = next(self.ids)
        return Line(number, self.rng.choice(COMMON) if self.rng.random() < 0.5 else f"step_{number}(argument);")

    def functions(self):
        return [(path, name) for path, functions in self.files.items() for name in functions]

    def body(self):
        path, name = self.rng.choice(self.functions())
        return self.files[path][name]

    def put(self, path, name, body):
        items = list(self.files[path].items())
        items.insert(self.rng.randint(0, len(items)), (name, body))
        self.files[path] = dict(items)

    def add_function(self):
        twin = self.functions() and self.rng.random() < 0.5
        body = [replace(line, id=next(self.ids)) for line in self.body()] if twin else []
        body = body or [self.line() for _ in range(self.rng.randint(3, 12))]
        self.put(self.rng.choice(["main.c", "main.c", "other.c"]), f"function_{next(self.ids)}", body)

    def remove_function(self):
        if len(self.functions()) > 1:
            path, name = self.rng.choice(self.functions())
            del self.files[path][name]

    def move_function(self):
        path, name = self.rng.choice(self.functions())
        self.put(self.rng.choice(list(self.files)), name, self.files[path].pop(name))

    def edit_lines(self):
        body = self.body()
        start = self.rng.randint(0, len(body))
        news = [Line(number := next(self.ids), f"upstream_{number}(other);") for _ in range(self.rng.randint(0, 2))]
        body[start : start + self.rng.randint(0, 1)] = [
            replace(line, depth=body[0].depth if body else 1) for line in news
        ]

    def indent_function(self):
        body = self.body()
        body[:] = [replace(line, depth=line.depth + 1) for line in body]

    def has_new_function_with(self, code):
        """With the target gone, such a function cannot be told from the target's own, renamed."""
        news = (self.files[path][name] for path, name in self.functions() if name not in self.names_at_pin)
        return any(line.code == code for body in news for line in body)

    def render(self, change=lambda body: body):
        def function(name, body):
            lines = "".join("    " * line.depth * bool(line.code) + line.code + "\n" for line in change(body))
            return f"void {name}(void)\n{{\n{lines}}}\n\n"

        return {path: "".join(function(*item) for item in functions.items()) for path, functions in self.files.items()}


def fix(target):
    return lambda body: [replace(line, code="fixed(safely);") if line.id == target else line for line in body]


def run_case(seed):
    rng = random.Random(seed)
    project = Project(rng)
    # A line beside its own double has no identity that anyone could follow.
    targets = [
        line
        for body in [project.body()]
        for line in body
        if line.code and Counter(x.code for x in body)[line.code] == 1
    ]
    if not targets:
        return None
    target = rng.choice(targets)
    change, project.names_at_pin = fix(target.id), {name for _, name in project.functions()}
    old, patched = project.render(), project.render(change)
    patch = "".join(diff(old[path], patched[path], path) for path in old)
    steps = [
        project.add_function,
        project.move_function,
        project.edit_lines,
        project.edit_lines,
        project.indent_function,
    ]
    for step in rng.choices([*steps, project.remove_function], k=rng.randint(1, 5)):
        step()
    expected = project.render(change)
    if "fixed" not in str(expected) and project.has_new_function_with(target.code):
        return None
    new = expected if rng.random() < 0.2 else project.render()

    releases = Releases(old=old, new=new)
    report = carry(series_of(patch), "new", releases)

    status = report.patches[0].status
    if status.settled:
        changed = patched_files(report.carried.patches, releases.versions["new"])
        assert new | {path: file.content.decode() for path, file in changed.items()} == expected, seed
        assert any("fixed" in content for content in expected.values()), seed
    return status


def test_a_twin_that_comes_from_another_file_does_not_stand_in_for_a_removed_function():
    assert not run_case(6027).settled


def test_the_engine_gives_the_known_result_or_leaves_the_patch():
    seen = Counter(map(run_case, range(CASES)))
    settled = sum(number for status, number in seen.items() if status and status.settled)
    assert settled > 0.7 * CASES, seen
