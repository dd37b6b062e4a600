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
    force: Annotated[
        bool, typer.Option("--force", help="With --continue: write the patch although a check objects to it.")
    ] = False,
    command: Annotated[
        str | None,
        typer.Option("--with", metavar="COMMAND", help="Let this command try each pending patch, for a suggestion."),
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="With --with: also try what it has tried before.")] = False,
) -> None:
    """Settle conflicts by hand or with a tool, in a git work tree.

    Makes a work tree of the pinned release, with the settled patches as commits and the first conflict in place.
    Commits nothing in your own repository.
    """
    from patchbot.cli.output import exit_status, print_failures
    from patchbot.cli.project import find_root, listed_name, open_project, user_access, user_author
    from patchbot.errors import UsageError
    from patchbot.project.tracking import Tracked
    from patchbot.render import resolving
    from patchbot.report import Failure, Report
    from patchbot.resolve import Resolver
    from patchbot.resolve.unattended import Trial

    if sum([accept, skip, drop, abort, edit is not None, command is not None]) > 1:
        raise UsageError("Give only one of --continue, --skip, --drop, --abort, --edit and --with.")
    if (force and not accept) or (again and command is None):
        raise UsageError("--force goes with --continue, and --again with --with.")
    if command is not None and not command.strip():
        raise UsageError("--with needs a command.")

    def show_trial(trial: Trial) -> None:
        resolving.show_trial(trial.name, trial.remark, trial.log, suggested=trial.content is not None)

    root = find_root()
    resolver = Resolver(root, user_access(root), user_author(root), resolving.say)
    results: list[Report | Failure] = []
    if command is not None:
        for result in resolver.try_command(names or (), command, show_trial, again=again):
            results.append(result)
            if isinstance(result, Report):
                resolving.show_suggestions(result, command)
        print_failures(results)
        raise typer.Exit(exit_status(results))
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
    blocked = False
    if accept or drop:
        outcome = resolver.accept(ignore_untracked=ignore_untracked, force=force) if accept else resolver.drop()
        resolving.show_written(outcome.report, outcome.plan)
        blocked = bool(outcome.plan.blockers)

    results = resolver.advance()
    if opened := resolver.session.opened:
        resolving.show_open(opened.name, opened.reason, opened.hints, resolver.work)
        resolving.show_conflicts(resolver.conflicts(), opened.unmarked, opened.gone, resolver.work)
        raise typer.Exit(int(edit is None or bool(opened.conflicted)))
    if reports := [result for result in results if isinstance(result, Report)]:
        resolving.show_end(reports, root if accept or drop or skip else None)
    print_failures(results)
    raise typer.Exit(exit_status(results) or int(blocked))
