"""Keeps a corpus's words from giving orders to the terminal."""

import io
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TextIO

_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"


class _Escaping:
    """A text stream that spells control characters out as JSON does, so that JSON stays valid."""

    def __init__(self, stream: TextIO, controls: str) -> None:
        self._stream, self._controls = stream, re.compile(controls)

    def write(self, text: str) -> int:
        return self._stream.write(self._controls.sub(lambda c: f"\\u{ord(c[0]):04x}", text))

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def controls_as_text() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # keys that the locale cannot spell
    # A progress bar begins what it writes with a carriage return, and ends it with one to clear.
    of_messages = rf"(?!\A\r|\r\Z){_CONTROL}"
    with (
        redirect_stdout(_Escaping(sys.stdout, _CONTROL)),
        redirect_stderr(_Escaping(sys.stderr, of_messages)),
    ):
        yield
