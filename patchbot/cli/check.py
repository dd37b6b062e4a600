from enum import StrEnum
from typing import Annotated

import typer

from patchbot.cli.options import Jobs, Json, Names, To, Verbose, Verify


class Threshold(StrEnum):
    OFFSET = "offset"
    FUZZ = "fuzz"
    CONFLICT = "conflict"


def check(
    names: Names = None,
    to: To = None,
    pinned: Annotated[bool, typer.Option("--pinned", help="Check each series against its own pinned release.")] = False,
    fail_on: Annotated[
        Threshold, typer.Option(help="Exit with 1 where a patch has this status or a worse one.")
    ] = Threshold.CONFLICT,
    verify: Verify = False,
    json: Json = False,
    verbose: Verbose = False,
    show: Annotated[
        list[str] | None,
        typer.Option("--show", metavar="PATCH", help="Show only this patch, in full. May be repeated."),
    ] = None,
    jobs: Jobs = None,
    path: Annotated[
        str | None,
        typer.Option("--path", metavar="PATH", help="Check this folder of patches or recipe, without patchbot.yaml."),
    ] = None,
    version: Annotated[
        str | None, typer.Option("--from", metavar="VERSION", help="The release that the patches were written for.")
    ] = None,
    git: Annotated[str | None, typer.Option(metavar="URL", help="With --path: upstream's repository.")] = None,
    tag: Annotated[str | None, typer.Option(metavar="TEMPLATE", help="With --git: such as v{version}.")] = None,
    archive: Annotated[str | None, typer.Option(metavar="URL", help="With --path: a URL that holds {version}.")] = None,
    pypi: Annotated[str | None, typer.Option(metavar="NAME", help="With --path: a project on PyPI.")] = None,
    crate: Annotated[str | None, typer.Option(metavar="NAME", help="With --path: a crate.")] = None,
    directory: Annotated[
        str | None, typer.Option(metavar="TEMPLATE", help="With --path: folders of releases, such as src/{version}.")
    ] = None,
    strip: Annotated[int | None, typer.Option(min=0, metavar="N", help="With --path: as in patch -pN.")] = None,
) -> None:
    """Report how each patch fares on a new release.

    Writes nothing. --to may also be the pinned release, an older one, a pre-release or a branch.
    """
    from patchbot.cli import output
    from patchbot.cli.project import job_count, listed_name, open_project, project_from_flags
    from patchbot.errors import UsageError
    from patchbot.rebase import Request, check_all
    from patchbot.report import Report, Status
    from patchbot.settings import UpstreamSettings

    if pinned and to:
        raise UsageError("--pinned and --to name two releases. Give one.")
    if show and json:
        raise UsageError("--json prints every patch, so --show does not go with it.")
    upstream = UpstreamSettings(git=git, tag=tag, archive=archive, pypi=pypi, crate=crate, directory=directory)
    has_upstream = upstream != UpstreamSettings()
    if path is not None:
        project = project_from_flags(path, version, upstream if has_upstream else None, strip, names or ())
    elif has_upstream or strip is not None:
        raise UsageError("--strip and the options that name an upstream go with --path.")
    else:
        project = open_project(names)
    chosen = {listed_name(project, name) for name in show or ()}
    request = Request(to, verify=verify, pinned=pinned, written_for=version)
    results = check_all(project.series, project.context, request, job_count(jobs))
    reports, plans = output.split(results)
    if json:
        output.print_json(reports, plans)
    elif chosen:
        output.print_chosen(reports, chosen)
    else:
        output.print_check(reports, plans, verbose=verbose, can_refresh=path is None)
    checked = [report for report in reports if isinstance(report, Report)]
    drifted = any(patch.status.rank >= Status(fail_on).rank for report in checked for patch in report.patches)
    refused = any(report.refused for report in checked if report.to == report.series.version)
    refused |= any(report.series.faults for report in checked)
    raise typer.Exit(output.exit_status(results) or int(drifted or refused))
