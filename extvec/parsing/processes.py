"""Processes whose results come back in order, and which never outlive their use.

concurrent.futures cannot stop a busy worker, and a second Ctrl-C during its shutdown hangs it.
"""

import multiprocessing
import signal
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import cycle
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from extvec.errors import ExtvecError

A = TypeVar("A")
B = TypeVar("B")


def process_map(
    function: Callable[[A], B], items: Iterable[A], processes: int
) -> Generator[B, None, None]:
    """Each process holds one item at a time, so the items should take about as long."""
    context = multiprocessing.get_context("spawn")
    workers, pipes = [], []
    waiting: deque[Connection] = deque()
    try:
        for _ in range(processes):
            ours, theirs = context.Pipe()
            worker = context.Process(target=_serve, args=(function, theirs), daemon=True)
            worker.start()
            theirs.close()
            workers.append(worker)
            pipes.append(ours)
        for item, pipe in zip(items, cycle(pipes)):
            finished = [_receive(waiting.popleft())] if len(waiting) == processes else []
            with _reporting_death():
                pipe.send(item)
            waiting.append(pipe)
            yield from finished
        yield from map(_receive, waiting)
    finally:
        for worker in workers:
            worker.kill()
        for worker, pipe in zip(workers, pipes, strict=False):
            worker.join()
            pipe.close()


def _receive(pipe: Connection) -> Any:
    with _reporting_death():
        result = pipe.recv()
    if isinstance(result, Exception):
        raise result
    return result


@contextmanager
def _reporting_death() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError) as error:
        raise ExtvecError("a worker process died; if memory ran out, lower --processes") from error


def _serve(function: Callable[[Any], Any], pipe: Connection) -> None:
    # Ctrl-C reaches every process, and it is the parent's to handle.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threadpool_limits(1)
    # The pipe closes if the parent is killed.
    with suppress(EOFError, OSError):
        while True:
            item = pipe.recv()
            try:
                result = function(item)
            except Exception as error:
                result = error
            pipe.send(result)
