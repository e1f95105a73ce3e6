"""--parser: a corpus of raw text is parsed on the way."""

import hashlib
import os
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from extvec.corpus.sources import CorpusSource, expand
from extvec.errors import ExtvecError
from extvec.files import StrPath, open_input, remove_leftovers
from extvec.parsing.parser import parser_digest, shared_parser
from extvec.progress import note
from extvec.training.options import RunOptions, Settings


@contextmanager
def parsed(
    source: CorpusSource, settings: Settings, run: RunOptions, checkpoint: Path | None = None
) -> Iterator[tuple[CorpusSource, RunOptions]]:
    """The corpus and the options to read it with: as they are, unless there is a --parser."""
    if not (parser := run.parser):
        yield source, run
        return
    if settings.spec.contexts == "listed":
        raise ExtvecError(f"--model {settings.model} reads pairs, and takes no --parser")
    if settings.enhanced:
        raise ExtvecError("--enhanced needs DEPS, which spaCy's parsers do not give")
    items: Iterator[Any] = iter([source] if isinstance(source, str | os.PathLike) else source)
    if (first := next(items, None)) is None:
        raise ExtvecError("the corpus is empty")
    items = chain([first], items)
    reading = replace(
        run, parser=None, layout=None, encoding="utf-8", input_format="conll", fields=None
    )
    if not isinstance(first, str | os.PathLike):
        yield shared_parser(parser).parse(items), reading
        return

    inputs = list(items)
    kept = checkpoint and _kept_name(inputs, parser, run, checkpoint)
    if not kept:
        with tempfile.TemporaryDirectory(prefix=".tmp-", dir=run.work_dir) as folder:
            _parse(inputs, Path(folder, "parse.conllu"), parser, run)
            yield Path(folder, "parse.conllu"), reading
        return

    # Parsing takes far longer than training, so a run that stops early does not lose the parse.
    if kept.exists():
        note(f"taking the parse of an earlier run from {kept}", run.quiet)
    else:
        remove_leftovers(kept)
        _parse(inputs, kept, parser, run)
    try:
        yield kept, reading
    except BaseException:
        note(f"the parse waits in {kept} for the next run", run.quiet)
        raise
    kept.unlink()


def _parse(inputs: list[StrPath], output: Path, parser: StrPath, run: RunOptions) -> None:
    # Imported late, so that a run with no parser does not wait for joblib.
    from extvec.parsing.parse_files import DEFAULT_MAX_PROCESSES, parse_files

    names = [os.fspath(path) for path in inputs[:3]] + ["..."] * (len(inputs) > 3)
    command = ["extvec", "parse", *names, "-o", "parsed.conllu.gz", "--parser", os.fspath(parser)]
    if run.layout:
        command += ["--layout", run.layout]
    if run.encoding != "utf-8":
        command += ["--encoding", run.encoding]
    note(f"to keep the parse for other runs, make it with: {shlex.join(command)}", run.quiet)
    parse_files(
        inputs,
        output,
        parser=parser,
        layout=run.layout,
        encoding=run.encoding,
        processes=min(run.threads, DEFAULT_MAX_PROCESSES),
        progress=not run.quiet,
    )


def _kept_name(
    inputs: list[StrPath], parser: StrPath, run: RunOptions, beside: Path
) -> Path | None:
    """Named by all that the parse depends on. A pipe, which can be read only once, has none."""
    digest = hashlib.sha256(parser_digest(parser) + f"{run.layout} {run.encoding}".encode())
    for path in (str(source.path) for source in expand(inputs, run.encoding)):
        if path == "-" or not os.path.isfile(path):
            return None
        with open_input(path) as stream:
            while block := stream.read(1 << 20):
                digest.update(block)
        digest.update(b"\0")
    # By this ending, a folder of text that holds the file passes over it.
    return beside.with_suffix(f".parse-{digest.hexdigest()[:12]}.checkpoint")
