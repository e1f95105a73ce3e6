"""A figure that shows itself in a notebook. Importing this needs matplotlib."""

import io
import warnings

from matplotlib import rc_context
from matplotlib.figure import Figure


class NotebookFigure(Figure):
    """matplotlib's own is shown only once pyplot is in use, which keeps every figure alive."""

    def _repr_svg_(self) -> str:
        svg = io.StringIO()
        with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # the viewer's fonts are used
            self.savefig(svg, format="svg", bbox_inches="tight")
        return svg.getvalue()
