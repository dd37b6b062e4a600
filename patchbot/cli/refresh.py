from typing import Annotated

import typer

from patchbot.cli.options import Jobs, Json, Names, To, Verbose, Verify


def refresh(
    names: Names = None,
    to: To = None,
    written_for: Annotated[
        str | None, typer.Option("--from", metavar="VERSION", help="The release that the patches were written for.")
    ] = None,
    accept: Annotated[
        list[str] | None,
        typer.Option("--accept", metavar="PATCH", help="Take this patch's suggestion. May be repeated."),
    ] = None,
    drop: Annotated[
        list[str] | None,
        typer.Option("--drop", metavar="PATCH", help="Drop this patch, whatever its status. May be repeated."),
    ] = None,
    drop_superseded: Annotated[
        bool, typer.Option("--drop-superseded", help="Drop the superseded patches, but for those that name a CVE.")
    ] = False,
    commit: Annotated[
        bool, typer.Option("--commit", help="Commit the result on the current branch, as the bot would.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the diff and write nothing.")] = False,
    verify: Verify = False,
    json: Json = False,
    verbose: Verbose = False,
    jobs: Jobs = None,
) -> None:
    """Move to a new release and refresh the patches.

    Rewrites the patches that still apply, drops those that upstream has, and moves the version and the checksums.
    The other patches keep their bytes and are recorded as pending. All is written, or nothing.
    """
    from contextlib import ExitStack

    from msgspec import structs

    from patchbot import disk
    from patchbot.cli import output
    from patchbot.cli.project import job_count, listed_name, open_project, user_author
    from patchbot.disk.overlay import contents
    from patchbot.engine import Drops
    from patchbot.errors import UsageError
    from patchbot.rebase import Outcome, Request, rebase_all
    from patchbot.rebase.combining import combine

    if commit and dry_run:
        raise UsageError("--dry-run writes nothing, so --commit has nothing to commit. Give one.")
    project = open_project(names, whole_pins=True)
    context = structs.replace(project.context, author=user_author(project.root))
    dropped, accepted = (frozenset(listed_name(project, name) for name in given or ()) for given in (drop, accept))
    if both := dropped & accepted:
        raise UsageError(f"{min(both)} is given to both --drop and --accept. Choose one.")
    request = Request(to, Drops(dropped, drop_superseded), verify, written_for=written_for, accept=accepted)
    plan, results = combine(rebase_all(project.series, context, request, job_count(jobs)))
    outcomes = [result for result in results if isinstance(result, Outcome)]
    judged = [patch for outcome in outcomes if outcome.plan.steps for patch in outcome.tracked.series.patches]
    relied_on = contents(context.tree, [patch.path for patch in judged if not patch.problem])
    with ExitStack() as around:
        if commit:
            from patchbot.bot.commits import committing

            changed = [outcome.report for outcome in outcomes if outcome.plan.steps]
            around.enter_context(committing(project.root, plan, project.settings.commits, changed, context.author))
        backups = None if dry_run else disk.write(project.root, plan, relied_on)
    reports, plans = output.split(results)
    if json:
        output.print_json(reports, plans)
    else:
        output.print_refresh(reports, plans, diff_of=plan if dry_run else None, verbose=verbose)
    if backups:
        typer.echo(f"The files that git could not have restored are saved in {project.root / backups}", err=True)
    raise typer.Exit(output.exit_status(results))
