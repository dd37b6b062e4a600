import sys
from pathlib import Path
from typing import Annotated

import typer

from patchbot.cli.options import Jobs, Json, Names


def history(
    names: Names = None,
    first: Annotated[
        str | None, typer.Option("--from", metavar="VERSION", help="The first release; the pinned one by default.")
    ] = None,
    last: Annotated[
        str | None,
        typer.Option("--to", metavar="VERSION", help="The last release, or a branch; the newest stable by default."),
    ] = None,
    json: Json = False,
    html: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Also write a heat map, as one page.")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Show how each patch drifts from release to release.

    Each release is carried from the one before, as if the series had been refreshed every time. Changes no patch.
    """
    from patchbot.cli.output import print_failures
    from patchbot.cli.project import job_count, open_project
    from patchbot.errors import UsageError
    from patchbot.rebase import each_series
    from patchbot.rebase.history import timeline
    from patchbot.render.history import heat_map, history_json, show_timelines
    from patchbot.report import Failure

    if html and not html.parent.is_dir():
        raise UsageError(f"Cannot write {html}: there is no folder {html.parent}.")
    project = open_project(names)
    results = each_series(
        lambda one: timeline(one, project.context, first, last, _progress), project.series, job_count(jobs)
    )
    timelines = [result for result in results if not isinstance(result, Failure)]
    if json:
        print(history_json(results))
    else:
        show_timelines(timelines)
    print_failures(results)
    if html and timelines:
        html.write_text(heat_map(results), encoding="utf-8")
        typer.echo(f"The heat map is in {html}", err=True)
    statuses = [one.exit_status if isinstance(one, Failure) else int(one.reports[-1].needs_person) for one in results]
    raise typer.Exit(max(statuses, default=0))


def _progress(step: str) -> None:
    from patchbot.render.wording import one_line

    if sys.stderr.isatty():
        typer.echo(one_line(step), err=True)
