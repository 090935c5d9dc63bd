"""How one error looks in the gallery."""

from html import escape
from pathlib import Path

import numpy as np

from epviewer.evaluation.error_wording import describe_error, error_caption
from epviewer.evaluation.errors import Box, DetectionError, ErrorKind
from epviewer.geometry import boxes
from epviewer.geometry.arrays import Floats
from epviewer.ui import style
from epviewer.ui.painting.primitives import LegendEntry
from epviewer.ui.widgets.crop_grid import CropOutline, CropTile
from epviewer.workspace.background.crops import Crop

CONTEXT_MARGIN = 0.15  # of an object's longer side, on top of what every crop has
TILE_LEGEND = [
    LegendEntry("the wrong detection", style.FALSE_ALARM),
    LegendEntry("a label that it fails to hit", style.MISS, dotted=True),
    LegendEntry("a label that was hit already", style.HIT),
]


def build_error_tile(error: DetectionError, file: Path, threshold: float, action: str) -> CropTile:
    """`action` says what a click does."""
    outlines = []
    if error.label:
        is_hit = error.kind is ErrorKind.DUPLICATE
        colour = style.HIT if is_hit else style.MISS
        outlines.append(CropOutline(_corners(error.label.box), colour, is_dotted=not is_hit))
    if error.kind is not ErrorKind.MISSED:
        outlines.append(CropOutline(_corners(error.box), style.FALSE_ALARM))
    box = boxes.bounding_box(np.vstack([outline.points for outline in outlines]))
    margins = CONTEXT_MARGIN * boxes.longest_side(box) * np.array([-1, -1, 1, 1])
    lines = [error.photo, *describe_error(error, threshold), action]
    return CropTile(
        crop=Crop(file, error.frame, tuple((box + margins).tolist())),
        outlines=outlines,
        caption=error_caption(error),
        tool_tip="<p style='white-space: pre'>" + "<br>".join(map(escape, lines)),
    )


def _corners(box: Box) -> Floats:
    return boxes.corners(np.array(box))
