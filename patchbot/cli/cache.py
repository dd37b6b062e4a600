from typing import Annotated

import typer

DAY = 24 * 3600


def cache(
    prune: Annotated[bool, typer.Option("--prune", help="Remove what has not been used for --days.")] = False,
    days: Annotated[int, typer.Option(min=0, metavar="N", help="With --prune; 0 empties the cache.")] = 30,
) -> None:
    """Show or prune the cache of upstream releases.

    PATCHBOT_CACHE names its folder. Pruning is always safe: what a running command uses stays.
    """
    import time

    from patchbot.cli.progress import size
    from patchbot.render.wording import one_line
    from patchbot.upstream import default_cache, list_cache, prune_cache

    folder = default_cache()
    if prune:
        removed = prune_cache(folder, max_age=days * DAY)
        print(f"Removed {size(sum(entry.size for entry in removed))}.")
    entries = list_cache(folder)
    for entry in entries:
        used = time.strftime("%Y-%m-%d", time.localtime(entry.used))
        print(f"{size(entry.size):>12}  {used}  {entry.kind:8}  {one_line(entry.source)}")
    print(f"{size(sum(entry.size for entry in entries)):>12}  in {folder}")
