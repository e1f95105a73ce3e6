"""Threads whose results come back in order, with a bounded amount of work in flight.

Each runs in its caller's context, so that storage/guard.py hears of the files that it opens.
"""

import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from extvec.errors import ExtvecError
from extvec.system.limits import available_cpus

A = TypeVar("A")
B = TypeVar("B")

MAX_THREADS = 1024
_PAUSE_SECONDS = 0.1


def thread_count(requested: int | None) -> int:
    """The number asked for, or the CPUs that affinity and control groups leave this process."""
    if requested is None:
        return min(available_cpus(), MAX_THREADS)
    if not 1 <= requested <= MAX_THREADS:
        raise ExtvecError(f"--threads must be from 1 to {MAX_THREADS}, not {requested}")
    return requested


def ordered_map(
    function: Callable[[A], B], items: Iterable[A], threads: int
) -> Generator[B, None, None]:
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[B]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(copy_context().run, function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def read_ahead(
    streams: Iterable[Iterable[A]], lanes: int, depth: int
) -> Generator[A | None, None, None]:
    """Chain the streams, while the first `lanes` of them each run up to `depth` items ahead.

    None comes now and then while a stream is silent, so that the caller can finish what it holds.
    """
    abandoned = threading.Event()
    running: deque[queue.Queue[tuple[A] | BaseException | None]] = deque()

    def fill(stream: Iterable[A], lane: "queue.Queue[tuple[A] | BaseException | None]") -> None:
        try:
            for item in stream:
                lane.put((item,))
                if abandoned.is_set():
                    return
            lane.put(None)
        except BaseException as error:
            lane.put(error)

    def next_entry() -> tuple[A | None] | BaseException | None:
        try:
            return running[0].get(timeout=_PAUSE_SECONDS)
        except queue.Empty:
            return (None,)

    def drain_first() -> Generator[A | None, None, None]:
        while (entry := next_entry()) is not None:
            if isinstance(entry, BaseException):
                raise entry
            yield entry[0]
        running.popleft()

    try:
        for stream in streams:
            running.append(queue.Queue(max(depth, 2)))
            # A daemon, since a read from a silent pipe must not keep the process alive.
            arguments = fill, stream, running[-1]
            threading.Thread(target=copy_context().run, args=arguments, daemon=True).start()
            if len(running) == lanes:
                yield from drain_first()
        while running:
            yield from drain_first()
    finally:
        abandoned.set()
        for lane in running:
            while not lane.empty():
                lane.get()
