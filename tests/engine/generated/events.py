"""Things that upstream does, each with the statuses that are right for the fix afterwards.

An event returns False where the language or the fix has no such thing.
"""

from dataclasses import replace

from patchbot.report import Status
from tests.engine.generated.project import Line

CARRIED = {Status.CLEAN, Status.OFFSET, Status.FUZZ, Status.MERGED}
LEFT = {Status.CONFLICT, Status.SUPERSEDED}
EVENTS = {}


def event(*right):
    def register(function):
        EVENTS[function.__name__] = function, set().union(*right)
        return function

    return register


def fixed(fix, lines):
    return [replace(line, word=fix.word) if line.id == fix.line.id else line for line in lines]


def add_sibling(project, fix, lines, decorators=()):
    sibling = project.block(lines)
    sibling.decorators = [Line(next(project.ids), line.word) for line in decorators]
    blocks = project.around(fix.block)
    blocks.insert(blocks.index(fix.block) + project.rng.randint(0, 1), sibling)


@event(CARRIED)
def changes_other_blocks(project, fix):
    for block in project.blocks:
        if block is not fix.block:
            block.lines.insert(1, project.line("upstream"))


@event(CARRIED)
def adds_an_unrelated_sibling(project, fix):
    is_last_line = project.language.block.endswith("BODY") and fix.block.lines[-1] == fix.line
    if fix.block.decorators or (is_last_line and fix.line.word is None):
        return False  # Two insertions at one place are a conflict.
    add_sibling(project, fix, [project.line("upstream") for _ in range(4)])
    return True


@event({Status.UPSTREAMED})
def takes_it(project, fix):
    fix.block.lines[:], fix.block.decorators[:] = fixed(fix, fix.block.lines), fixed(fix, fix.block.decorators)


@event({Status.UPSTREAMED})
def takes_it_and_changes_other_blocks(project, fix):
    takes_it(project, fix)
    changes_other_blocks(project, fix)


@event(CARRIED, {Status.CONFLICT})
def adds_a_fixed_twin(project, fix):
    add_sibling(project, fix, fixed(fix, fix.block.lines), fixed(fix, fix.block.decorators))


@event(CARRIED, {Status.CONFLICT})
def adds_a_sibling_with_the_line(project, fix):
    if fix.word is None:
        return False
    lines = [project.line("upstream") for _ in range(project.rng.randint(0, 2))]
    if not fix.block.decorators:
        lines.insert(project.rng.choice([0, len(lines)]), Line(-1, fix.word))
    add_sibling(project, fix, lines or [project.line()], fixed(fix, fix.block.decorators))
    return True


@event(CARRIED)
def fixes_an_old_sibling(project, fix):
    blocks = project.around(fix.block)
    siblings = [block for block in blocks if block is not fix.block and fix.line.word in [None, *block.words]]
    if not siblings:
        return False
    sibling = min(siblings, key=lambda block: abs(blocks.index(block) - blocks.index(fix.block)))
    if fix.block.decorators:
        sibling.decorators.append(Line(-1, fix.word))
    elif fix.line.word is None:
        sibling.lines.insert(fix.at, Line(-1, fix.word))
    else:
        sibling.lines[sibling.words.index(fix.line.word)] = Line(-1, fix.word)
    return True


def disguised(project, fix, forms):
    if not forms or fix.word is None or fix.block.decorators:
        return False
    # In place of a replaced line, or else beside the place of the new one.
    fix.block.lines[fix.at : fix.at + (fix.line.word is not None)] = [Line(-1, fix.word, project.rng.choice(forms))]
    return True


@event(LEFT, CARRIED)
def has_it_in_a_comment(project, fix):
    return disguised(project, fix, project.language.comments)


@event(LEFT, CARRIED)
def has_it_in_a_string(project, fix):
    return disguised(project, fix, project.language.strings)


@event(LEFT, CARRIED)
def has_it_under_a_condition(project, fix):
    return disguised(project, fix, project.language.conditions)


@event(LEFT, CARRIED)
def has_it_after_the_use(project, fix):
    lines = fix.block.lines
    if project.language.keyed or fix.line.word or fix.block.decorators or fix.at == len(lines) - 1:
        return False
    lines.insert(fix.at + project.rng.randint(2, 3), Line(-1, fix.word))
    return True


@event(LEFT)
def keeps_the_removed_line_under_a_condition(project, fix):
    if fix.word or not project.language.conditions:
        return False
    fix.block.lines[fix.at] = replace(fix.line, form=project.rng.choice(project.language.conditions))
    return True


@event(LEFT)
def moves_and_edits_the_removed_line(project, fix):
    lines = fix.block.lines
    if fix.word or "(state)" not in project.language.statement or len(lines) - fix.at < 3:
        return False
    lines.remove(fix.line)
    lines.append(Line(-1, fix.line.word, project.language.statement.replace("WORD(state", f"{fix.line.word}(state, 5")))
    return True
