"""From what was measured and done to what a run reports of each series."""

from msgspec.structs import replace

from patchbot.bot.job import Action, PullLink, SeriesResult
from patchbot.bot.observe import BaseBranch, Situation
from patchbot.bot.update import Update
from patchbot.forges.protocol import Pull
from patchbot.project.tracking import Tracked
from patchbot.render.wording import tally
from patchbot.report import Failure


def is_stuck(update: Update | Failure) -> bool:
    return (
        isinstance(update, Update)
        and not (update.plan.steps or update.waits)
        and (update.needs_person or bool(update.plan.todo))
    )


def results_of(
    situation: Situation,
    update: Update | Failure,
    action: Action = Action.NOTHING,
    pull: Pull | None = None,
    title: str = "",
    words: str = "",
) -> list[SeriesResult]:
    if isinstance(update, Failure) and situation.ours:
        pull = situation.ours.pull
    link = PullLink(pull.number, pull.url, pull.reference) if pull else None
    rows = [SeriesResult(name=one.name, base=situation.base.name, tracked=one, pull=link) for one in situation.group]
    if isinstance(update, Failure):
        return [replace(row, failure=replace(update, name=row.name)) for row in rows]
    stuck = is_stuck(update) and not situation.by_hand
    return [
        replace(
            row,
            action=action,
            version=one.report.to,
            newest=one.newest,
            drift=tally(one.report.patches),
            needs_person=update.needs_person or stuck,
            todo=(*update.blockers, *update.plan.todo) if stuck else (),
            commands=one.commands,
            title=title if row is rows[0] else "",
            body=words if row is rows[0] else "",
        )
        for row, one in zip(rows, update.series, strict=True)
    ]


def unreached(base: BaseBranch, item: Tracked | Failure) -> SeriesResult:
    if isinstance(item, Failure):
        return SeriesResult(name=item.name, base=base.name, failure=item)
    return SeriesResult(name=item.name, base=base.name, action=Action.UNREACHED, tracked=item)
