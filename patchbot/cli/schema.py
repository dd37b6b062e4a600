from enum import StrEnum
from typing import Annotated

import typer


class Subject(StrEnum):
    SETTINGS = "settings"
    REPORT = "report"


def schema(subject: Annotated[Subject, typer.Argument(help="patchbot.yaml, or the output of --json.")]) -> None:
    """Print a JSON Schema."""
    import json

    import msgspec

    from patchbot.render.json import Document
    from patchbot.settings import Settings

    generated = msgspec.json.schema(Settings if subject is Subject.SETTINGS else Document)
    print(json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **generated}, indent=2))
