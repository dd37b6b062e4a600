"""Work on several cores. Each item gets a fork of its own, so only results need to be pickled."""

import signal
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_processes(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int, crashed: Callable[[Item, str], Result]
) -> list[Result]:
    """The results in the order of the items. `crashed` gives the result for an item whose process died, and how."""
    results = dict(as_finished(work, items, jobs, crashed))
    return [results[index] for index in range(len(items))]


def as_finished(
    work: Callable[[Item], Result], items: Sequence[Item], jobs: int, crashed: Callable[[Item, str], Result]
) -> Generator[tuple[int, Result], None, None]:
    """Each result with its item's position, as soon as it is there. Closing the generator ends the rest."""
    if min(jobs, len(items)) <= 1:
        yield from enumerate(map(work, items))
        return
    from multiprocessing.connection import Pipe, wait
    from multiprocessing.context import ForkProcess

    waiting = list(enumerate(items))[::-1]
    running: dict[Connection, tuple[int, ForkProcess]] = {}
    try:
        while waiting or running:
            while waiting and len(running) < jobs:
                index, item = waiting.pop()
                reader, writer = Pipe(duplex=False)
                with writer:
                    process = ForkProcess(target=_child, args=(work, item, writer, [reader, *running]))
                    process.start()
                running[reader] = index, process
            ready = wait(running)
            for reader in [reader for reader in running if reader in ready]:
                index, process = running[reader]
                received: list[Result] = []
                with reader, suppress(EOFError, OSError):
                    received.append(reader.recv())
                process.join()
                del running[reader]
                yield index, received[0] if received else crashed(items[index], _ending(process.exitcode or 0))
    finally:
        for _, process in running.values():
            process.terminate()
            process.join()


def _child(work: Callable[[Item], Result], item: Item, writer: "Connection", readers: "list[Connection]") -> None:
    for reader in readers:  # Or a write would block for ever once the parent is killed.
        reader.close()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Unwinds, which ends the commands that it started.
    with suppress(KeyboardInterrupt, BrokenPipeError):
        writer.send(work(item))


def _ending(status: int) -> str:
    return f"was killed by {signal.Signals(-status).name}" if status < 0 else f"failed with status {status}"
