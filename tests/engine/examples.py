"""Small cases, written as three lines: the old file, the patch and upstream's change. A `|` breaks a line."""

from tests.engine.world import diff, edit, rebase


def lines(text):
    return text.replace("|", "\n").replace("¦", "|")


def changed(files, changes):
    """Each change is `was => now`, in the first file or after `path:: `. An empty `was` makes the file."""
    files = dict(files)
    for change in changes.split(" ;; "):
        path, colon, rest = change.partition(":: ")
        path, change = (path, rest) if colon else (next(iter(files)), change)
        was, now = map(lines, change.split(" => "))
        files[path] = edit(files[path], was, now) if was else now
    return files


def judged(path, old, patch, upstream, **others):
    """The report on the patch. Other files are named with `_` for their dot."""
    files = {path: lines(old)} | {name.replace("_", "."): lines(text) for name, text in others.items()}
    patched = changed(files, patch)
    content = "".join(diff(files[name], patched[name], name) for name in files)
    return rebase(files, changed(files, upstream), content)[0].patches[0]


def why(reason):
    """The innermost reason, by name."""
    while hasattr(reason, "facts"):
        inner = [fact for fact in reason.facts if hasattr(fact, "why") or hasattr(fact, "name")]
        reason = inner[0] if inner else reason.why
    return reason.name
