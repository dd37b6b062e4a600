"""The arguments and options that several commands take."""

from typing import Annotated

import typer

Names = Annotated[
    list[str] | None, typer.Argument(metavar="[NAME]...", help="The series to work on; all of them by default.")
]
To = Annotated[
    str | None, typer.Option("--to", metavar="VERSION", help="The release to move to; the newest stable by default.")
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document instead of the report.")]
Verify = Annotated[bool, typer.Option("--verify", help="Run each series' `verify` command on both patched releases.")]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, metavar="N", help="How many series at a time; one for each core by default."),
]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Show every hunk, and all of the evidence and code.")]
