"""The C formatter and parser, held against Python's and NumPy's."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from extvec._native.vectext import format_rows, parse_rows


def spell(values):
    return format_rows(b"k\n", values[None]).tobytes().split()[1:]


def significant(number):
    return len(number.lstrip(b"-").partition(b"e")[0].replace(b".", b"").strip(b"0"))


def test_text_round_trips_every_kind_of_float():
    powers = np.arange(256, dtype=np.uint32) << 23
    drawn = np.random.default_rng(0).integers(0, 2**32, 200_000, dtype=np.uint32)
    bits = np.concatenate([drawn, powers, powers + 1, powers - 1, powers | 1 << 31])
    values = bits.view(np.float32)[np.isfinite(bits.view(np.float32))]
    numbers = spell(values)
    assert np.array([float(number) for number in numbers], np.float32).tobytes() == values.tobytes()
    assert parse_rows(b"k %s\n" % b" ".join(numbers), len(values))[1].tobytes() == values.tobytes()


def test_usual_numbers_are_as_short_as_numpy_makes_them():
    values = np.random.default_rng(1).normal(0, 0.3, 20_000).astype(np.float32)
    shortest = [significant(str(value).encode()) for value in values]
    assert list(map(significant, spell(values))) == shortest
    assert b" ".join(spell(np.float32([0, 1, -0.1, 250, 3e20]))) == b"0.0 1.0 -0.1 250.0 3.0e+20"


DIGITS = st.text("0123456789", max_size=30)
SIGNS = st.sampled_from(["", "-", "+"])


@given(SIGNS, DIGITS, DIGITS, st.none() | st.integers(-70, 45) | st.integers(-(10**25), 10**25))
@example("", "3", "4028235", 38)
@example("", "3", "4028236", 38)
@example("-", "", "0" * 80 + "15", 81)
def test_any_spelling_is_read_as_python_reads_it(sign, whole, fraction, power):
    number = f"{sign}{whole}.{fraction}" if fraction else f"{sign}{whole or 0}"
    number += "" if power is None else f"e{power}"
    matrix = parse_rows(f"k {number}\n".encode(), 1)[1]
    with np.errstate(over="ignore"):
        expected = np.float32(float(number))
    assert matrix.tobytes() == (expected.tobytes() if np.isfinite(expected) else b"")


@pytest.mark.parametrize("field", ["-", ".", "e5", "1e", "1e+", "1-2", "0x10", "1_0", "--1", "nan"])
def test_parsing_stops_at_what_is_no_number(field):
    keys, matrix, lines, used = parse_rows(f"a 1\n\nb {field}\nc 2\n".encode(), 1)
    assert (keys, matrix.tolist(), lines, used) == (b"a\n", [[1]], 2, 5)


def test_the_bridge_checks_its_arguments():
    with pytest.raises(ValueError, match="needs a key"):
        format_rows(b"a\n", np.ones((2, 2), np.float32))
    with pytest.raises(ValueError, match="not finite"):
        format_rows(b"a\n", np.float32([[1, np.inf]]))
    with pytest.raises(ValueError, match="newline"):
        parse_rows(b"a 1", 1)
