"""`extvec.train`."""

from extvec.corpus.sources import CorpusSource
from extvec.files import StrPath
from extvec.model import Model
from extvec.parallel import thread_count
from extvec.training.fit import Running
from extvec.training.outputs import Outputs
from extvec.training.prepare import Reading
from extvec.training.run import run_training
from extvec.training.settings import Choices


def train(
    corpus: CorpusSource,
    model: str = "ext",
    *,
    output: StrPath | None = None,
    preset: str | None = None,
    dim: int | None = None,
    negative: int | None = None,
    epochs: int | None = None,
    min_count: int | None = None,
    sample: float | None = None,
    alpha: float | None = None,
    window: int | None = None,
    seed: int | None = None,
    exact: bool = False,
    keep_case: bool = False,
    column: str = "form",
    no_collapse: bool = False,
    skip_invalid: bool = False,
    encoding: str = "utf-8",
    input_format: str | None = None,
    work_dir: StrPath | None = None,
    threads: int | None = None,
    resume: bool = False,
    checkpoint_every: float = Running.checkpoint_every,
    distributed: bool = False,
    quiet: bool = False,
) -> Model:
    """Train "win5", "lg", "ext" or "pairs". The keywords are the flags of `extvec train`.

    `corpus` is a file, a folder, a list of them, or an iterable of sentences (conllu TokenLists,
    or lists of words for win5), which is read once. With `output`, the run keeps a checkpoint and
    writes OUTPUT.vec and OUTPUT.extvec; without, it writes nothing.
    """
    choices = Choices(
        preset,
        model=model,
        dim=dim,
        negative=negative,
        epochs=epochs,
        min_count=min_count,
        sample=sample,
        alpha=alpha,
        window=window,
        seed=seed,
        exact=exact,
        keep_case=keep_case,
        column=column,
        collapse=not no_collapse,
    )
    return run_training(
        corpus,
        choices,
        Reading(skip_invalid, encoding, input_format, work_dir),
        Running(thread_count(threads), resume, checkpoint_every, distributed, quiet),
        None if output is None else Outputs.named(output),
    ).model
