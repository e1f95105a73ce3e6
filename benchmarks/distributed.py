"""Quality with 4 ranks, and speed and traffic with 2, against one process on this machine."""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys

import extvec
from benchmarks.standard import (
    SETTINGS,
    WORK,
    print_header,
    print_row,
    scores,
    standard_model,
    uncompressed_corpus,
)
from extvec.training.options import flag

# MPICH, kept to loopback and shared memory.
LAUNCHER = ["mpiexec", "-launcher", "fork", "-iface", "lo", "-hosts", "127.0.0.1"]
TRANSPORT = {"UCX_TLS": "self,sm", "UCX_NET_DEVICES": "lo", "FI_PROVIDER": "shm"}
SPEED_ROUNDS = 3


def train(model: str, ranks: int, threads: int = 1, **changes: int) -> tuple[float, float]:
    """Tokens per second, and the megabytes that each rank sent for a million of its own tokens."""
    settings = SETTINGS | changes
    command = [*LAUNCHER, "-n", ranks, sys.executable, "-m", "extvec", "train", "--distributed"]
    command += [uncompressed_corpus(), "-o", WORK / "ranks", "--model", model, "--threads", threads]
    for name, value in settings.items():
        command += [flag(name), value]
    run = subprocess.run(
        list(map(str, command)), env=os.environ | TRANSPORT, capture_output=True, text=True
    )
    if run.returncode:
        sys.exit(run.stderr)

    def number(pattern: str) -> float:
        match = re.search(pattern, run.stderr)
        return float(match[1].replace(",", "")) if match else 0.0

    millions = number(r"([\d,]+) tokens,") * settings["epochs"] / 1e6
    return number(r"\(([\d,]+) tokens/s\)"), number(r"([\d,]+) MB sent") / millions


def compare_speed(model: str) -> None:
    """Short runs alternate, as a shared machine drifts over minutes. Two threads of one rank show
    what a second core gives with no merging."""
    print_header("Model", "1 rank, tokens/s", "× for 2 ranks", "× for 2 threads", "MB sent")
    rows = []
    for _ in range(SPEED_ROUNDS):
        (one, _), (ranks, traffic), (threads, _) = (
            train(model, *shape, epochs=2) for shape in ((1, 1), (2, 1), (1, 2))
        )
        rows.append((round(one), ranks / one, threads / one, round(traffic)))
        print_row(model, *rows[-1])
    print_row("median", *map(statistics.median, zip(*rows, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["quality", "speed"])
    parser.add_argument("models", nargs="+", metavar="MODEL")
    parser.add_argument("--development", action="store_true", help="the sets to tune on")
    args = parser.parse_args()
    for model in args.models:
        if args.part == "quality":
            alone = scores(extvec.load_vectors(standard_model(model)), args.development)
            _, traffic = train(model, 4)
            together = scores(extvec.load_vectors(WORK / "ranks.extvec"), args.development)
            print_header("Run", *alone, "MB a million tokens")
            print_row(f"{model}, one process", *alone.values(), "")
            print_row(f"{model}, 4 ranks", *together.values(), f"{traffic:.0f}")
        else:
            compare_speed(model)
    shutil.rmtree(WORK / "ranks.extvec")


if __name__ == "__main__":
    main()
