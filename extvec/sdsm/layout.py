"""The files of a PropStore. csrc/propstore.h says what the arrays mean."""

import numpy as np
from numpy.typing import DTypeLike

from extvec._native.propstore import FIELDS
from extvec.stored import Format

STORE_FORMAT = Format("propstore", 2)  # version 1 lacks the runs and partners
MAX_TOKENS = 2**32 - 1
MAX_TAGS = 2**16 - 1

# NAME.txt has a string a line. A spelling is a form as the corpus has it.
TABLES = ("spelling", "label", *FIELDS)

# NAME.npy
TOKEN_COLUMNS: dict[str, DTypeLike] = {
    "spelling": np.uint32,
    "lemma": np.uint32,
    "label": np.uint32,
    "head": np.uint16,
    "pos": np.uint16,
    "sst": np.uint8,
}
SIDES = ("head", "dependent")
