"""Vectors from zip archives, open files, and NumPy's other types."""

import gzip
import io
import warnings
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from extvec import ExtvecError, ExtvecWarning, load_vectors

KEYS, MATRIX = ["goat", "café"], np.float32([[1 / 3, 2], [3, 4]])
GLOVE = "goat 0.333333 2\ncafé 3 4\n".encode()
TEXT = b"2 2\n" + GLOVE
BINARY = b"2 2\ngoat %s\ncaf\xc3\xa9 %s\n" % (MATRIX[0].tobytes(), MATRIX[1].tobytes())


def zipped(folder, members):
    with zipfile.ZipFile(folder / "v.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return folder / "v.zip"


@pytest.mark.parametrize(
    "members",
    [
        {"one.bin": BINARY},
        {"in/": b"", "in/one.gz": gzip.compress(BINARY), "__MACOSX/._one": b"\0\5"},
        {"README": b"Made in 2017\n", "meta.json": b"{}", "model.txt": TEXT, "model.bin": BINARY},
    ],
)
def test_a_zip_with_one_set_of_vectors(tmp_path, members):
    vectors = load_vectors(zipped(tmp_path, members))
    assert vectors.keys == KEYS and np.array_equal(vectors.matrix, MATRIX)
    with pytest.raises(ExtvecError, match="cannot replace"):
        vectors.save(tmp_path / "v.zip")


def test_different_vectors_are_listed_and_one_can_be_named(tmp_path):
    many = b"".join(b"w%d 1 2\n" % row for row in range(60))
    for first, second in ((GLOVE, b"goat 1 2 3\n"), (many, many + b"goat 1 2\n")):
        path = zipped(tmp_path, {"README": b"Hello", "a.txt": first, "in/b.txt": second})
        with pytest.raises(ExtvecError, match=r"in a.txt, in/b.txt; name one, as in .*v.zip/a.txt"):
            load_vectors(path)
        assert load_vectors(path / "in/b.txt").keys[-1] == "goat"
    with pytest.raises(ExtvecError, match=r"has no c\.txt, but README"):
        load_vectors(path / "c.txt")
    with pytest.raises(ExtvecError, match="header says 3 rows"):
        load_vectors(zipped(tmp_path, {"README": b"Hello", "a.vec": b"3 2\n" + GLOVE}))


@given(st.data())
def test_a_damaged_zip_gives_its_vectors_or_our_error(tmp_path_factory, draws):
    path = zipped(tmp_path_factory.getbasetemp(), {"a.txt": TEXT, "a.bin": BINARY})
    content = bytearray(path.read_bytes())
    content[draws.draw(st.integers(0, len(content) - 1))] = draws.draw(st.integers(0, 255))
    path.write_bytes(content)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ExtvecWarning)
        try:
            assert np.allclose(load_vectors(path).matrix, MATRIX)
        except ExtvecError as error:
            assert "v.zip" in str(error)


@pytest.mark.parametrize("content", [TEXT, BINARY, gzip.compress(GLOVE, mtime=0)])
def test_an_open_file_is_read_and_left_open(tmp_path, content):
    (tmp_path / "v").write_bytes(content)
    with open(tmp_path / "v", "rb") as opened:
        for file in (opened, io.BytesIO(content)):
            assert np.allclose(load_vectors(file)[KEYS], MATRIX) and not file.closed
    for wrong in (opened, io.StringIO("a 1"), 7):
        with pytest.raises(ExtvecError, match='"rb"'):
            load_vectors(wrong)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f2", "f4", ">f4", "f8"])
def test_an_npy_of_any_floats(tmp_path, dtype, order):
    (tmp_path / "v.keys.txt").write_text("\n".join(KEYS), "utf-8")
    np.save(tmp_path / "v.npy", MATRIX.astype(dtype, order))
    assert np.array_equal(load_vectors(tmp_path / "v.npy")[KEYS], MATRIX.astype(dtype))


def test_an_npy_past_float32_is_refused(tmp_path):
    (tmp_path / "v.keys.txt").write_text("a\n")
    np.save(tmp_path / "v.npy", [[1e300]])
    with pytest.raises(ExtvecError, match="too large"):
        load_vectors(tmp_path / "v.npy")
