"""What a reader should know of a patch's form, whatever its status."""

from collections.abc import Iterator

from msgspec.structs import replace

from patchbot.diff.mailbox import diff_amid_prose
from patchbot.engine.patching.bases import BaseApplication
from patchbot.engine.patching.stack import Stack
from patchbot.engine.writing.forms import in_quilts_form
from patchbot.report import PatchReport
from patchbot.series import Series


def form_notes(on_base: BaseApplication, report: PatchReport, beneath: Stack, series: Series) -> Iterator[str]:
    patch, parsed = on_base.patch, on_base.parsed
    if report.dropped or not on_base.applied:
        return
    if binaries := ", ".join(parsed.binaries_without_data):
        yield f"{patch.name} holds no data for its binary change to {binaries}, so the build does not get that change."
    if diff := diff_amid_prose(parsed):
        yield (
            f"{patch.name} may quote a diff of {diff.new.name or diff.old.name} in its message, and the build applies "
            "that too. If it does, start those lines with `> `. If not, put a `---` line above the first diff."
        )
    if not parsed.files:
        yield f"{patch.name} is empty, so it changes nothing."
    elif (
        series.style == "quilt"
        and report.status.settled
        and not in_quilts_form(replace(patch, content=report.refreshed or patch.content), beneath)
    ):
        yield f"{patch.name} is not in quilt's form, which cannot hold all of it, such as a file's mode or binary data."
