import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from patchbot.cli.options import Jobs, Names, Verify
from patchbot.errors import UsageError

if TYPE_CHECKING:
    from patchbot.github.connection import Connection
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
    from patchbot.github.job import Job

    if pr and (verify or verdicts or save_verdicts or names):
        raise UsageError("--pr checks the series that the pull request touches and runs no command; give it alone.")
    if save_verdicts and not verify:
        raise UsageError("--save-verdicts needs --verify.")
    connection = _connection(required=bool(pr) or not dry_run)
    verifier = verdict_files.Verifier(verify, verdict_files.load_verdicts(verdicts) if verdicts else ())
    root, access, wanted = find_root(), user_access(), tuple(names or ())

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


def _connection(required: bool) -> "Connection | None":
    from patchbot.github.connection import API_URL, SERVER_URL, Connection

    token = os.environ.pop("GITHUB_TOKEN", "").strip()  # So that no program that we start inherits it.
    repository = os.environ.get("GITHUB_REPOSITORY", "").strip()
    if not (token and repository):
        if not required:
            return None
        missing = "GITHUB_REPOSITORY to OWNER/NAME" if token else "GITHUB_TOKEN to a token that may push"
        raise UsageError(f"Set {missing}. `patchbot run --dry-run` shows the pull requests without it.")
    if not (token.isascii() and token.isprintable()):
        raise UsageError("GITHUB_TOKEN holds a line break or another character that no token has.")
    api_url, server_url = (os.environ.get(f"GITHUB_{kind}_URL", "").rstrip("/") for kind in ("API", "SERVER"))
    # Either implies the other, so that a token for another server never goes to github.com.
    server_url = server_url or (SERVER_URL if api_url in ("", API_URL) else api_url.removesuffix("/api/v3"))
    api_url = api_url or (API_URL if server_url == SERVER_URL else f"{server_url}/api/v3")
    return Connection(repository, lambda: token, api_url, server_url)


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
            link = f" {entry.pull.html_url}" if entry.pull else ""
            print(one_line(f"{name} {entry.report.to} ({tally(entry.report.patches)}): {would}{entry.action}{link}"))
        else:
            typer.echo(one_line(f"patchbot: {name}: {entry.error}"), err=True)
    for warning in summary.warnings:
        typer.echo(one_line(f"patchbot: warning: {warning}"), err=True)
