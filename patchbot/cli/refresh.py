from typing import TYPE_CHECKING, Annotated

import typer

from patchbot.cli.options import Jobs, Json, Names, To, Verbose, Verify

if TYPE_CHECKING:
    from patchbot.cli.project import Project


def refresh(
    names: Names = None,
    to: To = None,
    drop: Annotated[
        list[str] | None,
        typer.Option("--drop", metavar="PATCH", help="Drop this patch, whatever its status. May be repeated."),
    ] = None,
    drop_superseded: Annotated[
        bool, typer.Option("--drop-superseded", help="Drop the superseded patches, but for those that name a CVE.")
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
    from msgspec import structs

    from patchbot import disk
    from patchbot.cli import output
    from patchbot.cli.project import job_count, open_project, user_author
    from patchbot.combining import combine
    from patchbot.engine import Drops
    from patchbot.overlay import contents
    from patchbot.rebase import Outcome, Request, rebase_all

    project = open_project(names)
    context = structs.replace(project.context, author=user_author(project.root))
    request = Request(to, Drops(frozenset(_listed_name(project, name) for name in drop or ()), drop_superseded), verify)
    plan, results = combine(rebase_all(project.series, context, request, job_count(jobs)))
    outcomes = [result for result in results if isinstance(result, Outcome)]
    judged = [patch for outcome in outcomes if outcome.plan.steps for patch in outcome.tracked.series.patches]
    relied_on = contents(context.tree, [patch.path for patch in judged])
    backups = None if dry_run else disk.write(project.root, plan, relied_on)
    reports = [result.report if isinstance(result, Outcome) else result for result in results]
    plans = {outcome.tracked.name: outcome.plan for outcome in outcomes}
    if json:
        output.print_json(reports, plans)
    else:
        output.print_refresh(reports, plans, diff_of=plan if dry_run else None, verbose=verbose)
    if backups:
        typer.echo(f"The files that git could not have restored are saved in {project.root / backups}", err=True)
    raise typer.Exit(output.exit_status(reports))


def _listed_name(project: "Project", wanted: str) -> str:
    """The name under which exactly one of the series lists a patch, which the user may also give by its path."""
    import os

    from patchbot.errors import UsageError
    from patchbot.report import Failure
    from patchbot.tracking import Tracked, nearest

    path = os.path.relpath(os.path.realpath(wanted), project.root)
    patches = [(one.name, patch) for one in project.series if isinstance(one, Tracked) for patch in one.series.patches]
    names = {patch.name for _, patch in patches}
    name = wanted if wanted in names else next((patch.name for _, patch in patches if patch.path == path), None)
    if name is None:
        if failure := next((one for one in project.series if isinstance(one, Failure)), None):
            raise UsageError(f"{failure.name}: {failure.message}")
        raise UsageError(f"There is no patch named {wanted}. {nearest(wanted, names)}")
    if len(owners := sorted({owner for owner, patch in patches if patch.name == name})) > 1:
        raise UsageError(f"{name} is in {' and '.join(owners)}. Name the series to drop it from.")
    return name
