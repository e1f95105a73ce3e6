"""Mentions from any of the formats."""

from pathlib import Path

from extvec.coref.documents import Document
from extvec.coref.ecb import read_folder
from extvec.coref.table import read_table
from extvec.files import StrPath


def read_mentions(path: StrPath, *, encoding: str = "utf-8") -> list[Document]:
    """Read a table of mentions (CSV or tab-separated), or a folder in ECB's or ECB+'s format."""
    return read_folder(Path(path), encoding) if Path(path).is_dir() else read_table(path, encoding)
