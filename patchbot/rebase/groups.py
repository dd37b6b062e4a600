"""Series that share a pin or a patch, and so move together."""

from collections.abc import Sequence

from patchbot.errors import UsageError
from patchbot.project.tracking import Tracked
from patchbot.rebase.planning import Outcome
from patchbot.report import Failure


def groups(everything: Sequence[Tracked | Failure]) -> list[list[Tracked | Failure]]:
    """Each in the order of the settings. Most hold one series."""
    members = {item.name: {item.name} for item in everything}
    for item in everything:
        for shared in item.shared if isinstance(item, Tracked) else ():
            if shared.other in members and members[shared.other] is not members[item.name]:
                joined = members[item.name] | members[shared.other]
                members |= dict.fromkeys(joined, joined)
    found: dict[int, list[Tracked | Failure]] = {}
    for item in everything:
        found.setdefault(id(members[item.name]), []).append(item)
    return list(found.values())


def without_harm_to_others(results: list[Outcome | Failure]) -> list[Outcome | Failure]:
    """A series may change what it shares with another only where that one makes the same change."""
    outcomes = {result.tracked.name: result for result in results if isinstance(result, Outcome)}
    checked = [
        result.tracked.failure(UsageError(harm))
        if isinstance(result, Outcome) and (harm := harm_to_others(result, outcomes))
        else result
        for result in results
    ]
    return results if checked == results else without_harm_to_others(checked)


def harm_to_others(outcome: Outcome, outcomes: dict[str, Outcome]) -> str | None:
    edits = {edit.path: edit for edit in outcome.plan.edits}
    for shared in outcome.tracked.shared if edits else ():
        other = outcomes.get(shared.other)
        if shared.path is None:
            if outcome.report.to != (other.report.to if other else outcome.report.series.version):
                fix = "Move both to the same release with one `patchbot refresh`."
                return f"Its version is also that of {shared.other}. {fix}"
        elif shared.path in edits and not (other and edits[shared.path] in other.plan.edits):
            return f"{shared.path} has to change, but {shared.other} uses it too. Give each series its own copy."
    return None
