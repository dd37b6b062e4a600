"""The limits on reading one recipe, which may come from a stranger's pull request."""

from collections.abc import Callable

from patchbot.errors import UsageError

MAX_WORK = 20_000_000
MAX_DEPTH = 50


class Budget:
    """Work counts in characters. `with budget:` goes one level deeper into references, calls or included files."""

    def __init__(self, where: Callable[[], str]) -> None:
        """`where` gives the file and line that are being read."""
        self._where, self._work, self._depth = where, 0, 0

    def spend(self, amount: int) -> None:
        """Spend before making something that may be large, such as a string with many replacements."""
        self._work += amount
        if self._work > MAX_WORK:
            raise UsageError(f"{self._where()}: its values grow past the limit of {MAX_WORK:,} characters.")

    def __enter__(self) -> None:
        if self._depth >= MAX_DEPTH:
            raise UsageError(f"{self._where()}: references are nested deeper than the limit of {MAX_DEPTH}.")
        self.spend(20)
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
