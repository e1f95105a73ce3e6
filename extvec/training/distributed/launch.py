"""Joining the other ranks, and ending them all when one fails."""

import os
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from extvec.errors import ExtvecError, import_extra, warn
from extvec.system.processes import own_and_parents_cpus
from extvec.training.options import RunOptions
from extvec.training.ranks import Ranks

# Set by Open MPI, by MPICH's and Intel's mpiexec, and by Slurm's srun.
_RANK_COUNTS = ("OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")


def launched_ranks() -> int:
    # `srun --pty` leaves its step's count in a shell, where a command runs only once.
    names = _RANK_COUNTS[:1] if "SLURM_PTY_PORT" in os.environ else _RANK_COUNTS
    counts = (os.environ.get(name, "") for name in names)
    return next((int(count) for count in counts if count.isdigit()), 1)


def warn_if_bound() -> None:
    """Open MPI binds each rank to a core or a socket unless told not to."""
    local_ranks = os.environ.get("OMPI_COMM_WORLD_LOCAL_SIZE", "")
    if local_ranks.isdigit():
        own, launchers = own_and_parents_cpus()
        if own < launchers // int(local_ranks):
            warn(
                f"Open MPI has bound this rank to {own} of {launchers} CPUs; "
                "give mpiexec `--bind-to none` to train on all of them"
            )


@contextmanager
def join_ranks(run: RunOptions, writes_files: bool) -> Iterator[Ranks]:
    if not run.distributed:
        if writes_files and launched_ranks() > 1:
            raise ExtvecError(
                f"this is one of {launched_ranks()} ranks, which would overwrite each other's "
                "output; add --distributed to train one model together"
            )
        yield Ranks()
        return

    import_extra("mpi4py.MPI", "mpi")
    from extvec.training.distributed.mpi import MpiCommunicator
    from extvec.training.distributed.shares import MpiRanks

    comm = MpiCommunicator()
    if comm.size < launched_ranks():
        raise ExtvecError(
            f"{launched_ranks()} ranks were launched, but MPI joined {comm.size}; "
            "use the launcher of the MPI library that mpi4py loads"
        )
    if not comm.rank:
        warn_if_bound()
    if comm.size == 1:
        yield Ranks()
        return
    try:
        if run.parser:
            raise ExtvecError(
                "--parser is for one process, as every rank would parse the whole text; "
                "run `extvec parse` first, and train on its output"
            )
        yield MpiRanks(comm)
    except BaseException as error:
        if comm.stopping:
            raise
        # The others may be waiting for this rank, and only an abort is sure to reach them.
        if comm.rank:
            time.sleep(0.5)  # if all failed alike, rank 0 says it once
        if isinstance(error, ExtvecError | OSError | MemoryError | KeyboardInterrupt):
            print(
                f"extvec: error: {str(error) or 'interrupted'} (rank {comm.rank})", file=sys.stderr
            )
        else:
            traceback.print_exc()
        sys.stderr.flush()
        time.sleep(0.1)  # for the launcher to pass the message on
        comm.abort()
