"""Pictures as image files. No window, backend or global setting is involved."""

import io
import math
import warnings
from collections.abc import Sequence

from priormerge.report.document import Picture
from priormerge.report.figures.canvas import WIDTH

_SIDE_BY_SIDE = 2
# Vector formats stamp the time unless told not to.
_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def image_of(pictures: Sequence[Picture], file_format: str) -> bytes:
    """The pictures as the panels of one figure."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    columns = min(len(pictures), _SIDE_BY_SIDE)
    heights = [
        max(picture.height for picture in pictures[start : start + columns])
        for start in range(0, len(pictures), columns)
    ]
    content = io.BytesIO()
    with rc_context({"svg.hashsalt": "priormerge"}), warnings.catch_warnings():
        # The tables give in full any name that the font lacks letters for.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure = Figure(figsize=(WIDTH * columns, math.fsum(heights)), layout="constrained")
        grid = figure.add_gridspec(len(heights), columns, height_ratios=heights)
        for place, picture in enumerate(pictures):
            picture.draw(figure.add_subfigure(grid[place]).add_subplot())
        figure.savefig(
            content,
            format=file_format,
            dpi=200,
            metadata=_UNDATED.get(file_format),
        )
    return content.getvalue()
