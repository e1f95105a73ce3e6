"""What launchers and control groups tell a process, as their manuals and sources have it."""

import math
import os
import warnings

import pytest

from extvec import ExtvecWarning, cgroups
from extvec.parallel import thread_count
from extvec.training.distributed import launch
from extvec.training.resources import available_memory

SLURM_V2 = {
    "membership": "0::/system.slice/slurmstepd.scope/job_7/step_0/user/task_0",
    "system.slice/slurmstepd.scope/job_7/memory.max": "3000",
    "system.slice/slurmstepd.scope/job_7/step_0/user/memory.max": "4000",
    "system.slice/slurmstepd.scope/job_7/step_0/user/task_0/memory.max": "max",
    "system.slice/slurmstepd.scope/job_7/step_0/user/task_0/cpu.max": "max 100000",
    "system.slice/cpu.max": "50000 100000",
}
SYSTEMD_V1 = {
    "membership": "5:pids:/other\n4:memory:/user.slice/a.scope\n2:cpu,cpuacct:/user.slice/a.scope",
    "memory/user.slice/memory.limit_in_bytes": "3000",
    "memory/user.slice/a.scope/memory.limit_in_bytes": "9223372036854771712",
    "cpu,cpuacct/user.slice/cpu.cfs_quota_us": "50000",
    "cpu,cpuacct/user.slice/cpu.cfs_period_us": "100000",
    "cpu,cpuacct/user.slice/a.scope/cpu.cfs_quota_us": "-1",
    "cpu,cpuacct/user.slice/a.scope/cpu.cfs_period_us": "100000",
}
# The container sees its own group as the root, under the host's name for it.
DOCKER = {"membership": "0::/docker/ab12", "memory.max": "3000", "cpu.max": "50000 100000"}


@pytest.mark.parametrize("files", [SLURM_V2, SYSTEMD_V1, DOCKER, {}])
def test_the_tightest_limit_of_any_enclosing_group_counts(files, tmp_path, monkeypatch):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content + "\n")
    monkeypatch.setattr(cgroups, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(cgroups, "_MOUNT", tmp_path)
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)
    if files:
        assert (available_memory(), thread_count(None)) == (3000, 1)
    else:
        assert (cgroups.memory_limit(), thread_count(None)) == (math.inf, 64)


def test_a_command_in_an_interactive_slurm_shell_is_alone(monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "4")
    assert launch.launched_ranks() == 4
    monkeypatch.setenv("SLURM_PTY_PORT", "40000")
    assert launch.launched_ranks() == 1
    monkeypatch.setenv("OMPI_COMM_WORLD_SIZE", "2")
    assert launch.launched_ranks() == 2


def test_a_rank_that_open_mpi_has_bound_warns(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(16 if pid else 2), False)
    monkeypatch.setenv("OMPI_COMM_WORLD_LOCAL_SIZE", "1")
    with pytest.warns(ExtvecWarning, match="2 of 16 CPUs.*--bind-to none"):
        launch.warn_if_bound()
    monkeypatch.setenv("OMPI_COMM_WORLD_LOCAL_SIZE", "8")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        launch.warn_if_bound()
