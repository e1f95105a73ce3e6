"""Time and memory of the whole ext command as the corpus and the vocabulary grow (Linux only)."""

import re
import shutil
import string
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import extvec
from benchmarks.standard import THREADS, WORK, data, print_header, print_row, uncompressed_corpus
from extvec.storage.kinds import ANY_FILE
from extvec.storage.writing import atomic_file
from extvec.training.layers import row_bytes

PHASE_MARKS = ("ext:", "training: 100%")  # in the log: training begins, and writing


def grown_corpus(copies: int) -> Path:
    """Copies of the standard corpus, each with its capitals rotated, so that each has new names."""
    path, capitals = WORK / f"wiki-{copies}x.conllu", string.ascii_uppercase.encode()
    if not path.exists():
        with atomic_file(path, ANY_FILE) as temporary, open(temporary, "wb") as grown:
            for copy in range(copies):
                rotation = bytes.maketrans(capitals, capitals[copy:] + capitals[:copy])
                with open(uncompressed_corpus(), "rb") as original:
                    for chunk in iter(partial(original.read, 1 << 20), b""):
                        grown.write(chunk.translate(rotation))
    return path


def measure(corpus: list[Path], min_count: int, epochs: int) -> None:
    flags = ["--min-count", min_count, "--epochs", epochs, "--sample", 1e-4, "--threads", THREADS]
    command = [sys.executable, "-m", "extvec", "train", *corpus, "-o", WORK / "scale", *flags]
    started, log, peaks = time.perf_counter(), [], [0, 0, 0]
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True) as process:
        listener = threading.Thread(target=lambda: [log.append(line) for line in process.stderr])
        listener.start()
        while process.poll() is None:
            phase = sum(any(line.startswith(mark) for line in log) for mark in PHASE_MARKS)
            status = Path(f"/proc/{process.pid}/status").read_text()
            if anonymous := re.search(r"RssAnon:\s+(\d+)", status):
                peaks[phase] = max(peaks[phase], 1024 * int(anonymous[1]))
            time.sleep(0.05)
        listener.join()
    seconds, text = time.perf_counter() - started, "".join(log)
    if process.returncode:
        sys.exit(text)

    model = extvec.load_model(WORK / "scale.extvec")
    matrices = 2 * len(model.embedding) * row_bytes(model.settings["dim"])[0]
    print_row(
        f"{model.summary['tokens'] / 1e6:.0f}M",
        f"{len(model.embedding):,}",
        epochs,
        f"{seconds:.0f}",
        re.search(r"pairs in ([\d.]+) s", text)[1],
        *(f"{size / 1e6:,.0f}" for size in (*peaks, matrices)),
    )
    shutil.rmtree(WORK / "scale.extvec")
    (WORK / "scale.vec").unlink()


def main() -> None:
    small, large = uncompressed_corpus(), grown_corpus(10)
    times = ("Whole command, s", "Training, s")
    sizes = ("MB reading", "MB training", "MB writing", "MB of matrices")
    print_header("Tokens", "Rows", "Epochs", *times, *sizes)
    measure([small], min_count=10, epochs=1)
    measure([large], min_count=100, epochs=2)
    measure([small], min_count=2, epochs=2)
    # With no cut-off, 10M tokens give a few more rows than the paper has.
    measure(sorted((data() / "wiki").glob("*.xz"))[:5], min_count=1, epochs=1)


if __name__ == "__main__":
    main()
