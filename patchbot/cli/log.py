from pathlib import Path
from typing import Annotated

import typer

from patchbot.cli.options import Json


def log(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A build log, plain or gzipped.")], json: Json = False
) -> None:
    """Tell from a build log how each patch applied, and why the build failed.

    Reads the logs of EasyBuild, mock, rpmbuild, pkgsrc, quilt, dpkg-source, cargo and make. Needs no settings.
    """
    from patchbot.logs import log_blocks, read_log
    from patchbot.render.buildlog import log_json, show_log

    build_log = read_log(log_blocks(file))
    if json:
        print(log_json(build_log))
    else:
        show_log(build_log)
    raise typer.Exit(int(build_log.needs_person))
