"""Where a run writes, checked before it starts."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from extvec.corpus.sources import CorpusSource, without_compression_suffix
from extvec.errors import ExtvecError, warn
from extvec.files import (
    StrPath,
    atomic_file,
    check_replaceable,
    check_writable,
    kind_of,
    remove_leftovers,
)
from extvec.guard import note_input
from extvec.model import MODEL_FORMAT, Model, load_model
from extvec.training.checkpoint import is_checkpoint
from extvec.training.options import RunOptions, Settings, flag
from extvec.vectors.arrays import key_lines
from extvec.vectors.search import unit_rows
from extvec.vectors.write import write_vectors


def default_name(corpus: StrPath) -> str:
    """corpus.conllu.gz gives corpus."""
    path = Path("stdin" if corpus == "-" else os.path.abspath(corpus))
    is_plain_folder = path.is_dir() and path.suffix != ".corpus"
    return path.name if is_plain_folder else without_compression_suffix(path).stem


class Outputs:
    def __init__(self, run: RunOptions) -> None:
        stem = os.fspath(run.output or "").removesuffix(".vec").removesuffix(".extvec")
        if os.path.basename(stem) in ("", ".", ".."):
            raise ExtvecError(f"the output needs a name, such as {os.path.join(stem, 'vectors')}")
        self._run = run
        self.folder, self.checkpoint = Path(f"{stem}.extvec"), Path(f"{stem}.checkpoint")
        files = (
            run.vector_file or f"{stem}.{'classes' if run.classes else 'vec'}",
            run.context_vector_file,
            run.count_file,
        )
        self.files = [Path(file) for file in files if file]

    def check(self, source: CorpusSource) -> None:
        """Refuse outputs that cannot be written, or that would replace an input or each other."""
        corpora = source if isinstance(source, list | tuple) else [source]
        for path in (*corpora, self._run.word_list, self._run.context_list):
            if isinstance(path, str | os.PathLike):
                note_input(path)
        names = [os.path.realpath(path) for path in (*self.files, self.checkpoint, self.folder)]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ExtvecError(f"cannot write {twice[0]}: it is also another output")
        if inside := [name for name in names if os.path.dirname(name) == names[-1]]:
            raise ExtvecError(f"cannot write {inside[0]}: its folder will be an extvec model")
        if self.checkpoint.is_file() and not is_checkpoint(self.checkpoint):
            raise ExtvecError(f"{self.checkpoint} is damaged, or not extvec's; move it away")
        for path in (*self.files, self.checkpoint):
            check_writable(path)
        check_replaceable(self.folder, MODEL_FORMAT.manifest)

    def is_finished(self) -> bool:
        return not self.checkpoint.exists() and kind_of(self.folder) == "model"

    def keep_finished(self, settings: Settings, tokens: int | None) -> None:
        """For --resume: refuse another run's model, and write the files that this one lacks."""
        model = load_model(self.folder)
        stored = Settings.from_stored(model.settings).to_stored()
        changes = [
            f"another {flag(name)} ({stored[name]})"
            for name in sorted((settings.chosen | {"model"}) & stored.keys())
            if stored[name] != getattr(settings, name)
        ]
        if changes or tokens not in (None, model.summary.get("tokens")):
            raise ExtvecError(
                f"{self.folder} is a finished run with {', '.join(changes) or 'another corpus'}; "
                "leave out --resume to train over it, or name another output"
            )
        warn(f"{self.folder} is finished, and stays as it is; leave out --resume to train again")
        # The files are written after the folder, so an older one is an earlier model's.
        written = (self.folder / MODEL_FORMAT.manifest).stat().st_mtime
        stale = [file for file in self.files if not file.exists() or file.stat().st_mtime < written]
        self._write_files(model, stale)

    def write(self, model: Model) -> None:
        for path in (self.folder, *self.files):
            remove_leftovers(path)
        model.save(self.folder)
        self._write_files(model, self.files)

    def _write_files(self, model: Model, files: list[Path]) -> None:
        run, format = self._run, "bin" if self._run.binary else "vec"
        for file in files:
            if run.count_file and file == Path(run.count_file):
                _write_numbers(file, model.word_keys, model.word_counts)
            elif file != self.files[0]:
                contexts = model.vectors("contexts", "prediction")
                write_vectors(file, contexts.keys, contexts.matrix, format, run.threads)
            elif run.classes:
                _write_numbers(file, model.word_keys, _word_classes(model, run.classes))
            else:
                write_vectors(file, model.word_keys, model.words.matrix, format, run.threads)


def _write_numbers(file: Path, words: list[str], numbers: NDArray[np.int64]) -> None:
    rows = zip(words, numbers.tolist(), strict=True)
    with atomic_file(file) as temporary:
        temporary.write_bytes(key_lines([f"{word} {number}" for word, number in rows]))


def _word_classes(model: Model, classes: int) -> NDArray[np.int64]:
    """k-means on the words' directions, for ten rounds as in word2vec."""
    from sklearn.cluster import KMeans

    kmeans = KMeans(min(classes, len(model.word_keys)), n_init=1, max_iter=10, random_state=0)
    return np.asarray(kmeans.fit_predict(unit_rows(model.words.matrix)), np.int64)
