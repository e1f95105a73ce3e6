"""Where a run writes, checked before it starts."""

import os
from pathlib import Path

from extvec.corpus.sources import CorpusSource, without_compression_suffix
from extvec.errors import ExtvecError
from extvec.files import StrPath, atomic_file, check_replaceable, check_writable, remove_leftovers
from extvec.model import MODEL_FORMAT, Model
from extvec.training.checkpoint import is_checkpoint
from extvec.training.options import RunOptions
from extvec.vectors.arrays import key_lines
from extvec.vectors.write import write_vectors


def default_stem(corpus: StrPath, model: str) -> str:
    """corpus.conllu.gz gives corpus.ext."""
    path = Path("stdin" if corpus == "-" else os.path.abspath(corpus))
    is_plain_folder = path.is_dir() and path.suffix != ".corpus"
    return f"{path.name if is_plain_folder else without_compression_suffix(path).stem}.{model}"


class Outputs:
    def __init__(self, run: RunOptions) -> None:
        stem = os.fspath(run.output or "").removesuffix(".vec").removesuffix(".extvec")
        if os.path.basename(stem) in ("", ".", ".."):
            raise ExtvecError(f"the output needs a name, such as {os.path.join(stem, 'vectors')}")
        self._run = run
        self.folder, self.checkpoint = Path(f"{stem}.extvec"), Path(f"{stem}.checkpoint")
        files = run.vector_file or f"{stem}.vec", run.context_vector_file, run.count_file
        self.files = [Path(file) for file in files if file]

    def check(self, source: CorpusSource) -> None:
        """Refuse outputs that cannot be written, or that would replace an input or each other."""
        corpora = source if isinstance(source, list | tuple) else [source]
        inputs = [*corpora, self._run.word_list, self._run.context_list]
        taken = {os.path.realpath(path) for path in inputs if isinstance(path, str | os.PathLike)}
        for path in (*self.files, self.checkpoint, self.folder):
            if os.path.realpath(path) in taken:
                raise ExtvecError(f"cannot write {path}: it is also an input, or another output")
            taken.add(os.path.realpath(path))
        if self.checkpoint.is_file() and not is_checkpoint(self.checkpoint):
            raise ExtvecError(f"{self.checkpoint} is damaged, or not extvec's; move it away")
        for path in (*self.files, self.checkpoint):
            check_writable(path)
        check_replaceable(self.folder, MODEL_FORMAT.manifest)

    def write(self, model: Model) -> None:
        run, format = self._run, "bin" if self._run.binary else "vec"
        for path in (self.folder, *self.files):
            remove_leftovers(path)
        model.save(self.folder)
        write_vectors(self.files[0], model.word_keys, model.words.matrix, format, run.threads)
        if file := run.context_vector_file:
            contexts = model.vectors("contexts", "prediction")
            write_vectors(file, contexts.keys, contexts.matrix, format, run.threads)
        if run.count_file:
            rows = zip(model.word_keys, model.word_counts.tolist(), strict=True)
            with atomic_file(run.count_file) as temporary:
                temporary.write_bytes(key_lines([f"{word} {count}" for word, count in rows]))
        self.checkpoint.unlink(missing_ok=True)
