"""What a process asks of the system about itself, its parent and its output."""

import os
import signal
import sys
import threading
import time


def exit_with_parent(parent: int) -> None:
    """For a worker, which would wait for ever to hand in its result if its parent were killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def own_and_parents_cpus() -> tuple[int, int]:
    """How many CPUs each may run on; (1, 1) where the system does not say."""
    if not hasattr(os, "sched_getaffinity"):
        return 1, 1
    return len(os.sched_getaffinity(0)), len(os.sched_getaffinity(os.getppid()))


def yield_cpu() -> None:
    os.sched_yield()


def end_broken_pipe() -> int:
    """The exit status. Python is kept from flushing standard output again as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    return 128 + signal.SIGPIPE
