"""Where a run writes, checked before it starts."""

import os
from dataclasses import dataclass
from pathlib import Path

from extvec.corpus.sources import CorpusSource, without_compression_suffix
from extvec.errors import ExtvecError
from extvec.files import StrPath, atomic_file, check_replaceable, check_writable, remove_leftovers
from extvec.model import MODEL_FORMAT, Model
from extvec.training.checkpoint import is_checkpoint
from extvec.training.dataset import Listed
from extvec.vectors.arrays import key_lines
from extvec.vectors.write import write_vectors


def default_stem(corpus: StrPath, model: str) -> str:
    """corpus.conllu.gz gives corpus.ext."""
    path = Path("stdin" if corpus == "-" else os.path.abspath(corpus))
    is_plain_folder = path.is_dir() and path.suffix != ".corpus"
    return f"{path.name if is_plain_folder else without_compression_suffix(path).stem}.{model}"


@dataclass(frozen=True)
class Outputs:
    folder: Path
    checkpoint: Path
    word_vectors: Path
    # For word2vec's and word2vecf's flags.
    format: str = "vec"
    context_vectors: Path | None = None
    word_counts: Path | None = None

    @classmethod
    def named(cls, output: StrPath) -> "Outputs":
        stem = os.fspath(output).removesuffix(".vec").removesuffix(".extvec")
        if os.path.basename(stem) in ("", ".", ".."):
            raise ExtvecError(f"the output needs a name, such as {os.path.join(stem, 'vectors')}")
        return cls(Path(f"{stem}.extvec"), Path(f"{stem}.checkpoint"), Path(f"{stem}.vec"))

    @property
    def files(self) -> list[Path]:
        return [p for p in (self.word_vectors, self.context_vectors, self.word_counts) if p]

    def check(self, source: CorpusSource, listed: Listed) -> None:
        """Refuse outputs that cannot be written, or that would replace an input or each other."""
        inputs = [
            *(source if isinstance(source, list | tuple) else [source]),
            listed.words,
            listed.contexts,
        ]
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

    def write(self, model: Model, threads: int) -> None:
        for path in (self.folder, *self.files):
            remove_leftovers(path)
        model.save(self.folder)
        write_vectors(self.word_vectors, model.word_keys, model.words.matrix, self.format, threads)
        if self.context_vectors:
            contexts = model.vectors("contexts", "prediction")
            write_vectors(
                self.context_vectors, contexts.keys, contexts.matrix, self.format, threads
            )
        if self.word_counts:
            rows = zip(model.word_keys, model.word_counts.tolist(), strict=True)
            with atomic_file(self.word_counts) as temporary:
                temporary.write_bytes(key_lines([f"{word} {count}" for word, count in rows]))
        self.checkpoint.unlink(missing_ok=True)
