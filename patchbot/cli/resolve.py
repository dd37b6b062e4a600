from typing import Annotated

import typer

from patchbot.cli.options import Names


def resolve(
    names: Names = None,
    accept: Annotated[
        bool, typer.Option("--continue", help="Write the work tree's changes into the patch, and open the next.")
    ] = False,
    skip: Annotated[bool, typer.Option("--skip", help="Leave this patch as it is, and open the next.")] = False,
    drop: Annotated[bool, typer.Option("--drop", help="Drop this patch from the series, and open the next.")] = False,
    abort: Annotated[bool, typer.Option("--abort", help="Stop. What --continue and --drop wrote stays.")] = False,
    edit: Annotated[str | None, typer.Option(metavar="PATCH", help="Open this patch, even a settled one.")] = None,
    ignore_untracked: Annotated[
        bool, typer.Option("--ignore-untracked", help="With --continue: leave new files that git was not told of out.")
    ] = False,
) -> None:
    """Settle conflicts by hand, in a git work tree.

    Makes a work tree of the pinned release, with the settled patches as commits and the first conflict in place.
    Commits nothing in your own repository.
    """
    from patchbot.cli.output import exit_status, print_failures
    from patchbot.cli.project import find_root, listed_name, open_project, user_access, user_author
    from patchbot.errors import UsageError
    from patchbot.project.tracking import Tracked
    from patchbot.render import resolving
    from patchbot.report import Report
    from patchbot.resolve import Resolver

    if sum([accept, skip, drop, abort, edit is not None]) > 1:
        raise UsageError("Give only one of --continue, --skip, --drop, --abort and --edit.")
    root = find_root()
    resolver = Resolver(root, user_access(root), user_author(root), resolving.say)
    if edit is not None:
        project = open_project(names)
        name = listed_name(project, edit)
        listed = ((one, patch) for one in project.series if isinstance(one, Tracked) for patch in one.series.patches)
        resolver.edit(next(one.name for one, patch in listed if patch.name == name), name)
    else:
        resolver.choose(names or ())
    if abort:
        resolver.abort()
        raise typer.Exit
    if skip:
        resolver.skip()
    if accept or drop:
        outcome = resolver.accept(ignore_untracked=ignore_untracked) if accept else resolver.drop()
        resolving.show_written(outcome.report, outcome.plan)

    results = resolver.advance()
    if opened := resolver.session.opened:
        resolving.show_open(opened.name, opened.reason, opened.hints, resolver.work)
        resolving.show_conflicts(opened.conflicted, opened.unmarked, opened.gone, resolver.work)
        raise typer.Exit(int(edit is None or bool(opened.conflicted)))
    if reports := [result for result in results if isinstance(result, Report)]:
        resolving.show_end(reports, root if accept or drop or skip else None)
    print_failures(results)
    raise typer.Exit(exit_status(results))
