"""What a build log tells, for a terminal and as JSON."""

from rich.text import Text

from patchbot.buildlog import BuildLog, Cause
from patchbot.render import terminal
from patchbot.render.json import dumps, patch_entry
from patchbot.render.wording import one_line, tally

MEANINGS: dict[Cause, str] = {
    "none": "The log shows no failure.",
    "patch": "A patch did not apply.",
    "disk": "The disk was full. Free some space and build again.",
    "memory": "A process was killed or ran out of memory. Build again with more memory or fewer jobs.",
    "timeout": "The build ran out of time.",
    "network": "The network failed. Build again.",
    "build": "The build itself failed.",
}


def log_json(log: BuildLog) -> str:
    patches = [patch_entry(patch) for patch in log.patches]
    return dumps({"schema": 1, "cause": log.cause, "lines": log.quotes, "patches": patches})


def show_log(log: BuildLog) -> None:
    console = terminal.open_console()
    terminal.show(console, Text.assemble(("Patches", "bold"), f": {tally(log.patches)}"))
    if log.patches:
        terminal.show_patches(console, log.patches)
    style = "bold green" if log.cause == "none" else "bold red"
    cause = Text.assemble(("Cause", "bold"), ": ", (log.cause, style), f". {MEANINGS[log.cause]}")
    quotes = [Text.assemble((f"{quote.line:>7}  ", "dim"), one_line(quote.text)) for quote in log.quotes]
    terminal.paragraph(console, [cause, *quotes])
