"""Pictures as image files. No window, backend or global setting is involved."""

import io
import warnings
from collections.abc import Sequence

from priormerge.report.canvas import WIDTH
from priormerge.report.document import Picture

# Vector formats stamp the time unless told not to.
_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def image_of(pictures: Sequence[Picture], file_format: str) -> bytes:
    """The pictures in one figure, each under the last."""
    from matplotlib import style
    from matplotlib.figure import Figure

    heights = [picture.height for picture in pictures]
    content = io.BytesIO()
    with style.context(["default", {"svg.hashsalt": "priormerge"}]), warnings.catch_warnings():
        # The tables give in full any name that the font lacks letters for.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(figsize=(WIDTH, sum(heights)), layout="constrained")
        grid = figure.add_gridspec(len(heights), 1, height_ratios=heights)
        for place, picture in enumerate(pictures):
            picture.draw(figure.add_subfigure(grid[place]).add_subplot())
        figure.savefig(content, format=file_format, dpi=200, metadata=_UNDATED.get(file_format))
    return content.getvalue()
