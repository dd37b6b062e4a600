"""The submodules of the downstream repository."""

from patchbot.errors import UsageError
from patchbot.recipes.text import read_text
from patchbot.tree import GITLINK, Tree, inside

GITMODULES = ".gitmodules"


def submodule_commit(tree: Tree, path: str) -> str:
    link = tree.read([path]).get(path)
    if link is None or link.mode != GITLINK:
        raise UsageError(f"{path}, which should hold the pin, is no submodule")
    return link.content.decode()


def submodule_urls(tree: Tree) -> dict[str, str]:
    """By path, as .gitmodules writes them: one that starts with `../` is relative to `origin`."""
    if (text := read_text(tree, GITMODULES)) is None:
        return {}
    from configparser import Error, RawConfigParser

    parser = RawConfigParser(strict=False, allow_no_value=True, inline_comment_prefixes=("#", ";"))
    try:
        parser.read_string("\n".join(line.text.strip() for line in text.lines()), GITMODULES)
    except Error as error:
        raise UsageError(f"{GITMODULES} cannot be read: {error}") from None
    return {
        inside(path.strip('"')) or "": url.strip('"')
        for section in parser.values()
        if (path := section.get("path")) and (url := section.get("url"))
    }
