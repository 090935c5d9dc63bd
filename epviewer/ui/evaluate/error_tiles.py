"""How one error looks in the gallery, and what is said of it."""

import math
from html import escape
from pathlib import Path

import numpy as np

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
        caption=_caption(error),
        tool_tip="<p style='white-space: pre'>" + "<br>".join(map(escape, lines)),
    )


def describe_error(error: DetectionError, threshold: float) -> list[str]:
    """Sentences on what is wrong, and since when."""
    sentences = [_what_is_wrong(error)]
    step = error.step_at_fault(threshold)
    if error.was_lost(threshold):
        sentences.append(f"It was found, and then lost at step {step}.")
    elif error.kind is not ErrorKind.MISSED and step is not None:
        sentences.append(f"It has been so since step {step}.")
    elif error.closest_look is not None:
        sentences.append(f"Step {step} had the closest look at it.")
    if error.is_label_doubtful and error.kind is ErrorKind.MISSED:
        sentences.append("Another label has nearly the same box: it may be labelled twice.")
    elif error.is_label_doubtful:
        sentences.append("The networks and the model all see it so: check the label.")
    return sentences


def _what_is_wrong(error: DetectionError) -> str:
    detection = f"A {error.category} at {error.score:.2f}"
    if error.kind is ErrorKind.MISSED:
        if error.score:
            return f"This {error.category} is missed: its best detection has {_score_text(error)}."
        return f"This {error.category} is missed: no detection is matched to it, at any score."
    if not error.label:
        return f"{detection}, where none is labelled."
    if error.kind is ErrorKind.WRONG_CATEGORY:
        return f"{detection}, on what is labelled {error.label.category}."
    if error.kind is ErrorKind.DUPLICATE:
        return f"{detection}, on one that a better detection has hit."
    return f"{detection}, which overlaps its label by only {_rounded_down(error.overlap or 0)}."


def _caption(error: DetectionError) -> str:
    kind = str(error.kind)
    if error.kind is ErrorKind.WRONG_CATEGORY and error.label:
        kind = f"labelled {error.label.category}"
    if error.is_label_doubtful:
        kind += ": label?"
    score = f" {_score_text(error)}" if error.score else ""
    return f"{kind}\n{error.category}{score}"


def _score_text(error: DetectionError) -> str:
    return _rounded_down(error.score) if error.kind is ErrorKind.MISSED else f"{error.score:.2f}"


def _rounded_down(value: float) -> str:
    """So that what falls just short of a threshold does not seem to reach it."""
    return f"{math.floor(round(100 * value, 6)) / 100:.2f}"


def _corners(box: Box) -> Floats:
    return boxes.corners(np.array(box))
