"""Asking the `fasttext` command for vectors."""

import subprocess
from pathlib import Path

import numpy as np

from extvec.vectors.arrays import Matrix


def fasttext_vectors(model: Path, words: list[str]) -> Matrix:
    """For any words, seen or not."""
    command = ["fasttext", "print-word-vectors", str(model)]
    printed = subprocess.check_output(command, input="\n".join(words).encode())
    return np.array([line.split()[1:] for line in printed.splitlines()], np.float32)
