"""The edits of `Release` and `%changelog`."""

import re
from email.utils import format_datetime

from patchbot.recipes.changes import patch_news, signature
from patchbot.recipes.protocol import Bump
from patchbot.recipes.rpm.pieces import Piece, pieces_of
from patchbot.recipes.rpm.spec import Spec
from patchbot.recipes.rpm.unknown import is_known
from patchbot.recipes.text import Replacement


def release_edit(spec: Spec, *, restart: bool) -> list[Replacement] | None:
    """Back to 1, or one up. None where the number cannot be found."""
    if not (tag := spec.tags.get("release")) or tag.statement.guards:
        return None
    if "autorelease" in tag.statement.text:
        return None if restart and re.search(r"\s-[bps]", tag.statement.text) else []
    first = next(iter(pieces_of(spec, tag)), Piece(""))
    if first.start is None or not (number := re.match(r"([0-9]{1,9}\.)*([0-9]{1,9})", first.text)):
        return None
    if number[0] == "0":  # The custom where the build service counts.
        return []
    start = first.start + (0 if restart else number.start(2))
    return [Replacement(start, first.start + number.end(), "1" if restart else str(int(number[2]) + 1))]


def changelog_edit(spec: Spec, bump: Bump, *, moves: bool) -> list[Replacement]:
    """`spec` has its new version and release already."""
    if not spec.changelog or re.search(r"%\{?\??autochangelog", spec.text.content[spec.changelog.start :]):
        return []
    weekday, day, month, year, *_ = format_datetime(bump.date).replace(",", "").split()  # In English in any locale.
    heading = f"* {weekday} {month} {day} {year} {signature(bump.author)}{_label(spec)}"
    items = [*([f"Update to {bump.version}"] if moves else []), *patch_news(bump)]
    entry = "".join(f"{line}\n" for line in (heading, *(f"- {item}" for item in items))).replace("%", "%%")
    content, position = spec.text.content, spec.changelog.end
    before = "" if content[position - 1] == "\n" else "\n"
    after = "\n" if content[position:].partition("\n")[0].strip() else ""
    return [Replacement(position, position, before + entry + after)]


def _label(spec: Spec) -> str:
    """As much of ` - epoch:version-release` as is known."""
    epoch, version = spec.macros.value("epoch"), spec.macros.value("version")
    release = "".join(piece.text for piece in pieces_of(spec, tag)) if (tag := spec.tags.get("release")) else ""
    before = f"{epoch}:" if epoch and is_known(epoch) else ""
    after = f"-{release}" if release and is_known(release) else ""
    return f" - {before}{version}{after}" if is_known(version) else ""
