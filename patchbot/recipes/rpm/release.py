"""The edits of `Release` and `%changelog`."""

import re
from email.utils import format_datetime

from patchbot import lazy
from patchbot.recipes.changes import packaged_version, patch_news, signature
from patchbot.recipes.core.draft import Draft
from patchbot.recipes.core.spans import Span
from patchbot.recipes.origin import mention
from patchbot.recipes.protocol import Bump
from patchbot.recipes.rpm.spec import Spec
from patchbot.recipes.rpm.unknown import is_known

ENTRY = lazy.regex(
    r"\s*+(?P<entry>\*[^\r\n]{0,40}?\d{4}\b(?P<label>[^\r\n]*+)(?:\r?\n(?![*%]|\s*?$)[^\r\n]++)*+)", re.M
)


def write_release(draft: Draft, spec: Spec, bump: Bump, *, moves: bool) -> None:
    path, content = spec.text.path, spec.text.content
    if bump.completes and (begun := newest_entry(spec, bump.version)):  # Whoever moved the version has written it.
        news = (f"- {item}".replace("%", "%%") for item in patch_news(bump))
        draft.replace(
            spec.span((begun.end, begun.end)), "".join(f"\n{line}" for line in news if line not in begun.text)
        )
        return
    if (moves or not bump.completes) and not _write_number(draft, spec, restart=moves):
        draft.todo.append(f"{'Reset' if moves else 'Raise'} Release in {path}.")
    if draft.original.read([separate_log := path.removesuffix(".spec") + ".changes"]):
        draft.todo.append(f"Add an entry to {separate_log}.")
    elif spec.changelog and not re.search(r"%\{?\??autochangelog", content[spec.changelog.start :]):
        weekday, day, month, year, *_ = format_datetime(bump.date).replace(",", "").split()  # English in any locale.
        heading = f"* {weekday} {month} {day} {year} {signature(bump.author)}{_label(spec.read_again(draft.tree()))}"
        items = [*([f"Update to {bump.version}"] if moves else []), *patch_news(bump)]
        entry = "".join(f"{line}\n" for line in (heading, *(f"- {item}" for item in items))).replace("%", "%%")
        position = spec.changelog.end
        before = "" if content[position - 1] == "\n" else "\n"
        after = "\n" if content[position:].partition("\n")[0].strip() else ""
        draft.replace(spec.span((position, position)), before + entry + after)


def newest_entry(spec: Spec, version: str) -> Span | None:
    """The first of %changelog, without its last line break, if its heading names that version."""
    found = spec.changelog and ENTRY.match(spec.text.content, spec.changelog.end)
    spellings = {version, packaged_version(version, "")}
    is_named = found and any(mention(each).search(found["label"]) for each in spellings)
    return spec.span(found.span("entry")) if found and is_named else None


def _write_number(draft: Draft, spec: Spec, *, restart: bool) -> bool:
    """Back to 1, or one up. False where the number cannot be found."""
    if not (tag := spec.tags.get("release")) or tag.statement.guards:
        return False
    if "autorelease" in tag.statement.text:
        return not (restart and re.search(r"\s-[bps]", tag.statement.text))
    first = next((fragment.span for fragment in spec.traced(tag).fragments), None)
    if not (first and (number := re.match(r"([0-9]{1,9}\.)*([0-9]{1,9})", first.text))):
        return False
    if number[0] != "0":  # The custom where the build service counts.
        draft.replace(first.part(*number.span(0 if restart else 2)), "1" if restart else str(int(number[2]) + 1))
    return True


def _label(spec: Spec) -> str:
    """As much of ` - epoch:version-release` as is known."""
    epoch, version = spec.macros.value("epoch"), spec.macros.value("version")
    release = spec.traced(tag).shown if (tag := spec.tags.get("release")) else ""
    before = f"{epoch}:" if epoch and is_known(epoch) else ""
    after = f"-{release}" if release and is_known(release) else ""
    return f" - {before}{version}{after}" if is_known(version) else ""
