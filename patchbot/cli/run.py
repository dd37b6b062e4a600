from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from patchbot.cli.options import Jobs, Names, Verify
from patchbot.errors import UsageError

if TYPE_CHECKING:
    from patchbot.github.job import Job, Summary


def run(
    names: Names = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print each pull request and write nothing. Needs no token.")
    ] = False,
    pr: Annotated[
        int | None, typer.Option("--pr", min=1, metavar="N", help="Check pull request N and post a check run instead.")
    ] = None,
    verify: Verify = False,
    save_verdicts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the results of --verify for a run that may write.")
    ] = None,
    verdicts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take saved results, each only for the content that it ran on.")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Open or update a pull request for each series.

    Refreshes each series on a branch of its own, from the base branch as GitHub has it. Your work tree is left alone.
    Reads GITHUB_TOKEN, GITHUB_REPOSITORY, GITHUB_API_URL and GITHUB_SERVER_URL. Exits 0 with or without conflicts.
    """
    from patchbot import disk
    from patchbot.cli.project import find_root, job_count, user_access
    from patchbot.github import actions, bot
    from patchbot.github import verdicts as verdict_files
    from patchbot.github.environment import connection_from_environment
    from patchbot.github.job import Job

    if pr and (verify or verdicts or save_verdicts or names):
        raise UsageError("--pr checks the series that the pull request touches and runs no command; give it alone.")
    if save_verdicts and not verify:
        raise UsageError("--save-verdicts needs --verify.")
    connection = connection_from_environment(required=bool(pr) or not dry_run)
    verifier = verdict_files.Verifier(verify, verdict_files.load_verdicts(verdicts) if verdicts else ())
    root, wanted = find_root(), tuple(names or ())
    access = user_access(None if pr else root)  # A pull request's files must not lead outside the repository.

    with actions.commands_stopped():
        if connection:
            job = Job(connection, root, access, verify, verifier.handed_on, job_count(jobs), wanted, dry_run)
            if pr:
                return _check(job, pr)
            summary = bot.run(job)
        else:
            with disk.snapshot(root) as tree:
                summary = bot.preview(tree, access, verifier, wanted, job_count(jobs))
        _print(summary, dry_run)
    if save_verdicts:
        verdict_files.save_verdicts(save_verdicts, (entry.verdict for entry in summary.entries if entry.verdict))
    actions.publish(summary)
    raise typer.Exit(summary.exit_status)


def _check(job: "Job", number: int) -> None:
    from patchbot.github import actions
    from patchbot.github.checks import check_pull

    if check := check_pull(job, number):
        print(f"{check.conclusion}: {check.title}\n\n{check.summary}")
        actions.add_to_summary(check.summary)
    else:
        print(f"Pull request {number} is closed, or touches no series.")


def _print(summary: "Summary", dry_run: bool) -> None:
    from patchbot.github.job import Action
    from patchbot.render.wording import one_line, tally

    several_bases = len({entry.base for entry in summary.entries}) > 1
    for entry in summary.entries:
        name = f"{entry.name} on {entry.base}" if several_bases else entry.name
        if dry_run and entry.title:
            print(f"# {entry.title}\n\n{entry.body}\n")
        elif entry.report:
            would = "would be " if dry_run and entry.action in (Action.CLOSE, Action.PUSH) else ""
            state = f"{name} {entry.report.to} ({tally(entry.report.patches)}): {would}{entry.action}"
            print(one_line(f"{state} {entry.pull.html_url}" if entry.pull else ". ".join([state, *entry.todo])))
        else:
            typer.echo(one_line(f"patchbot: {name}: {entry.error}"), err=True)
    for warning in summary.warnings:
        typer.echo(one_line(f"patchbot: warning: {warning}"), err=True)
