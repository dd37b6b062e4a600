"""Projects, patches and upstream histories are generated together, so the right result is known by construction."""

import os
import random
from collections import Counter
from dataclasses import dataclass

import pytest

from patchbot.engine import carry, patched_files
from patchbot.report import Status
from tests.engine.generated.events import CARRIED, EVENTS
from tests.engine.generated.languages import LANGUAGES
from tests.engine.generated.project import FIX, Fix, Project
from tests.engine.world import Releases, diff, series_of

CASES = int(os.environ.get("PATCHBOT_TEST_CASES", 600))
EDITS = ["replace", "insert", "delete"]


@dataclass
class Case:
    old: dict
    patch: str
    new: dict

    def outcome(self):
        """The status, and the new release with the patch where that is settled."""
        releases = Releases(old=self.old, new=self.new)
        report = carry(series_of(self.patch), "new", releases)
        if not (status := report.patches[0].status).settled:
            return status, None
        changed = patched_files(report.carried.patches, releases.versions["new"])
        return status, self.new | {path: file.content.decode() for path, file in changed.items()}

    def __str__(self):
        upstream = "".join(diff(self.old[path], self.new[path], path, context=5) for path in self.old)
        return f"\nThe patch:\n{self.patch}Upstream's change:\n{upstream}"


def after_one_event(language, name, edit, seed):
    """What is wrong, if anything; False where there is no such case."""
    happen, right = EVENTS[name]
    project = Project(LANGUAGES[language], random.Random(f"{language} {name} {edit} {seed}"), blocks=3)
    if not (fix := Fix.made(project, edit)):
        return False
    old, patch = project.render(), fix.patch(project)
    if happen(project, fix) is False:
        return False
    case = Case(old, patch, project.render())
    status, result = case.outcome()
    if status not in right:
        return f"It is {status}.{case}"
    if status in CARRIED and (result not in right_results(project, fix)):
        return f"It is {status}, with a wrong result.{case}"
    return None


def right_results(project, fix):
    """Where upstream has inserted a line at the same place, ours may stand on either side of it."""
    lines = fix.block.lines
    if fix.line in lines + fix.block.decorators:
        yield project.render(fix)
    if fix.line in lines and (at := fix.at) and lines[at - 1].form != "LINE":
        lines[at - 1], lines[at] = lines[at], lines[at - 1]
        yield project.render(fix)


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_event_gives_a_right_status_and_result(language):
    edits = EDITS + ["decorate"] * bool(LANGUAGES[language].decorator)
    faults = {
        (name, edit, seed): after_one_event(language, name, edit, seed)
        for name in EVENTS
        for edit in edits
        for seed in range(CASES // 150)
    }

    assert sum(fault is not False for fault in faults.values()) > len(faults) / 5
    assert not any(faults.values()), "\n".join(f"{key}: {fault}" for key, fault in faults.items() if fault)


def after_a_history(language, seed):
    rng = random.Random(f"{language} {seed}")
    project = Project(LANGUAGES[language], rng, blocks=rng.randint(2, 6))
    if not (fix := Fix.made(project, rng.choice(EDITS))):
        return None

    def neighbours():
        return fix.block.lines[max(fix.at - 1, 0) : fix.at + 2] if fix.line in fix.block.lines else None

    old, patch, beside, pinned = project.render(), fix.patch(project), neighbours(), project.blocks
    steps = [project.add_block, project.move_block, project.remove_block, project.indent_block]
    for step in rng.choices([*steps, project.edit_lines, project.edit_lines], k=rng.randint(1, 5)):
        step()
    gone = fix.block not in project.blocks or fix.line not in fix.block.lines
    words = {line.word for line in beside} - {None}
    if gone and any(words & set(block.words) for block in project.blocks if block not in pinned):
        return None  # A new block like it cannot be told from the fix's own, renamed.
    if fix.line.word is None and neighbours() != beside:
        return None  # Among upstream's new lines, an insertion has no one right place.
    expected = project.render(fix)
    case = Case(old, patch, expected if rng.random() < 0.2 else project.render())

    status, result = case.outcome()

    if result:
        assert result == expected, f"Seed {seed} is {status}.{case}"
        assert fix.word is None or FIX in str(result), f"Seed {seed} is {status}.{case}"
    return None if gone else status


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_random_history_gives_the_known_result_or_leaves_the_patch(language):
    seen = Counter(filter(None, (after_a_history(language, seed) for seed in range(CASES // 6))))

    assert sum(number for status, number in seen.items() if status.settled) > 0.8 * seen.total(), seen
    assert seen[Status.UPSTREAMED] > 0.05 * seen.total(), seen


def test_a_twin_that_comes_from_another_file_does_not_stand_in_for_a_removed_function():
    def function(name):
        body = "    lock(state);\n    step(argument);\n    flush(buffer);\n    check(result);\n"
        return f"void {name}(void)\n{{\n{body}}}\n"

    old = {"main.c": function("ours"), "other.c": function("twin")}
    patch = diff(old["main.c"], old["main.c"].replace("step(argument)", "fixed(safely)"))

    assert not Case(old, patch, {"main.c": function("twin"), "other.c": ""}).outcome()[0].settled
