import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from patchbot.cli.options import Jobs, Names, Verify
from patchbot.errors import UsageError

if TYPE_CHECKING:
    from patchbot.bot.job import Job, Summary


def run(
    names: Names = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print each pull request and write nothing. Needs no token.")
    ] = False,
    fork: Annotated[
        bool, typer.Option("--fork", help="Push to the token's own fork, and open the pull requests from there.")
    ] = False,
    pr: Annotated[
        int | None, typer.Option("--pr", min=1, metavar="N", help="Check pull request N and post the result instead.")
    ] = None,
    fix: Annotated[
        bool, typer.Option("--fix", help="With --pr: add the commits that make its patches fit its version.")
    ] = False,
    verify: Verify = False,
    save_verdicts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the results of --verify for a run that may write.")
    ] = None,
    verdicts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take saved results, each only for the content that it ran on.")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Open or update a pull request for each series, on GitHub, Gitea, Forgejo or GitLab.

    Refreshes each series on a branch of its own, from the base branch as the server has it. Your work tree is left
    alone. Reads PATCHBOT_TOKEN or GITHUB_TOKEN, and finds the repository from CI's variables, or from PATCHBOT_FORGE
    and `origin`. Exits 0 with or without conflicts.
    """
    from patchbot import disk, resolve
    from patchbot.bot import run as bot
    from patchbot.bot.job import Job
    from patchbot.bot.observe import Revision
    from patchbot.bot.verdicts import CommandResults, Verifier, load_results, save_results
    from patchbot.cli.project import find_root, job_count, user_access
    from patchbot.forges import actions
    from patchbot.forges.environment import connection_from_environment
    from patchbot.project.repository import Downstream

    if pr and (verify or verdicts or save_verdicts or names or fork):
        raise UsageError(
            "--pr checks the series that the pull request touches and runs no command; only --fix goes with it."
        )
    if fix and not pr:
        raise UsageError("--fix needs --pr, which names the pull request to repair.")
    if save_verdicts and not verify:
        raise UsageError("--save-verdicts needs --verify.")
    root, wanted = find_root(), tuple(names or ())
    connection = connection_from_environment(root, required=bool(pr) or not dry_run)
    verifier = Verifier(verify, load_results(verdicts) if verdicts else CommandResults(), resolve.attempts)
    access = user_access(root)
    job = connection and Job(connection, root, access, verifier, job_count(jobs), wanted, dry_run, fork)
    if job and pr:
        raise typer.Exit(_review(job, pr, fix))

    with actions.commands_stopped():
        if job:
            summary = bot.run(job)
        else:
            with disk.snapshot(root) as tree:
                summary = bot.preview(Revision(tree, Downstream(root)), access, verifier, wanted, job_count(jobs))
        _print(summary, dry_run)
    if save_verdicts:
        save_results(save_verdicts, (result.commands for result in summary.results))
    _tell_actions(summary)
    raise typer.Exit(summary.exit_status)


def _review(job: "Job", number: int, fix: bool) -> int:
    """Where no check is posted, the exit status stands in for it."""
    from patchbot.bot.review import review
    from patchbot.forges import actions
    from patchbot.render.markdown.text import paragraphs
    from patchbot.render.wording import printable

    with actions.commands_stopped():
        reviewed = review(job, number, fix)
        if reviewed is None:
            print(f"Pull request {number} is closed, or touches no series.")
            return 0
        check = reviewed.check
        print(
            paragraphs(f"{check.conclusion}: {check.title}", reviewed.repair or check.summary, printable(reviewed.diff))
        )
        _warn(reviewed.warnings)
    actions.add_to_summary(paragraphs(reviewed.repair, check.summary))
    for note in () if reviewed.posted else check.annotations:
        actions.annotate(note)
    return int(check.conclusion == "failure" and not reviewed.posted)


def _print(summary: "Summary", dry_run: bool) -> None:
    from patchbot.bot.job import Action
    from patchbot.render.wording import one_line

    several_bases = len({result.base for result in summary.results}) > 1
    for result in summary.results:
        name = f"{result.name} on {result.base}" if several_bases else result.name
        if dry_run and result.title:
            print(f"# {result.title}\n\n{result.body}\n")
        elif result.failure:
            print(one_line(f"patchbot: {name}: {result.error}"), file=sys.stderr)
        elif result.action is not Action.UNREACHED:
            would = "would be " if dry_run and result.action in (Action.OPEN, Action.CLOSE, Action.PUSH) else ""
            other_bot = result.left_to if result.action is Action.NOTHING else None
            action = f"{result.newest} is left to {other_bot}" if other_bot else result.action
            state = f"{name} {result.version} ({result.drift}): {would}{action}"
            print(one_line(f"{state} {result.pull.url}" if result.pull else ". ".join([state, *result.todo])))
    _warn(summary.warnings)
    if summary.stopped:
        left = sum(result.action is Action.UNREACHED for result in summary.results)
        print(one_line(f"patchbot: {summary.stopped} It has {left} series left."), file=sys.stderr)


def _warn(warnings: tuple[str, ...]) -> None:
    from patchbot.render.wording import one_line

    for warning in warnings:
        print(one_line(f"patchbot: warning: {warning}"), file=sys.stderr)


def _tell_actions(summary: "Summary") -> None:
    """The step's outputs, the job summary, and an annotation for each thing that failed."""
    from patchbot.bot.dashboard import overview
    from patchbot.bot.job import Action
    from patchbot.forges import actions
    from patchbot.render.markdown.fitting import fit
    from patchbot.render.markdown.report import bullets
    from patchbot.render.markdown.text import paragraphs

    results = summary.results
    pulls = {one.pull.number for one in results if one.pull and one.action in (Action.OPEN, Action.UPDATE)}
    actions.set_outputs({"pull-requests": sorted(pulls), "needs-person": any(one.needs_person for one in results)})
    actions.add_to_summary(paragraphs(overview(results), fit(bullets("Warnings", summary.warnings))))
    for error in filter(None, [summary.stopped, *(f"{one.name}: {one.error}" for one in results if one.failure)]):
        actions.report("error", error)
    for warning in summary.warnings:
        actions.report("warning", warning)
