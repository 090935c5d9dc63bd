"""Telling a crop from a resize, by finding a photo in the thumbnail that its camera made.

A program that leaves the camera's size in the EXIF tags mostly leaves the thumbnail too.
"""

import io
import math
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from epviewer.geometry.arrays import Pixels
from epviewer.geometry.frame import Frame

COMPARISON_SIDE = 160  # pixels along the thumbnail's longer side, as they are compared
MAX_THUMBNAIL_SIDE = 1024
MIN_AREA = 900  # pixels of the thumbnail. A smaller part could match anywhere.
SCALE_STEP = 1.025  # the ratio of each scale that is tried to the next
MIN_CORRELATION = 0.95
EARLY_STOP_CORRELATION = 0.998  # at which no other scale is tried
BLUR_SIGMA = 0.8  # pixels, to forgive a scale that lies between two steps
QUARTER_TURNS = range(4)


@dataclass(frozen=True)
class ThumbnailMatch:
    """Where a photo lies in the frame that the camera took."""

    scale: float  # the photo's pixels for each of that frame's
    off_centre: float  # between their centres, in lengths of the photo's longer side
    correlation: float


def read_thumbnail(content: bytes, tagged: Frame) -> Image.Image | None:
    """Decode a camera's thumbnail in grey, without the bars that pad it to 4:3.

    `tagged` is the size in the EXIF tags. None if the thumbnail is damaged.
    """
    try:
        with Image.open(io.BytesIO(content), formats=["JPEG"]) as image:
            if max(image.size) > MAX_THUMBNAIL_SIDE:
                return None
            grey = image.convert("L")
    except (OSError, ValueError, SyntaxError):
        return None
    tagged_short_side = min(tagged.width, tagged.height)
    short_side = max(round(COMPARISON_SIDE * tagged_short_side / tagged.long_side), 1)
    if grey.width >= grey.height:
        return ImageOps.fit(grey, (COMPARISON_SIDE, short_side))
    return ImageOps.fit(grey, (short_side, COMPARISON_SIDE))


def find_in_thumbnail(
    thumbnail: Image.Image, tagged: Frame, frame: Frame, photo: Image.Image
) -> ThumbnailMatch | None:
    """Find the part of the thumbnail that shows the photo, in any of its four rotations.

    `tagged` is the size in the EXIF tags and `frame` the photo's, of which `photo` may be a
    preview. None if no part looks like it.
    """
    blurred_thumbnail = _blurred(np.asarray(thumbnail))
    small = photo.convert("L")
    small.thumbnail((2 * COMPARISON_SIDE, 2 * COMPARISON_SIDE))
    grey = np.asarray(small)
    if grey.min() == grey.max():  # OpenCV finds a blank anywhere
        return None
    unresized_side = COMPARISON_SIDE * frame.long_side / tagged.long_side
    for quarter_turns in QUARTER_TURNS:
        rotated = np.ascontiguousarray(np.rot90(grey, quarter_turns))
        matches = []
        for side in _sides_to_try(rotated, blurred_thumbnail, unresized_side):
            matches.append(_match_at(rotated, blurred_thumbnail, side, scale=unresized_side / side))
            if matches[-1].correlation > EARLY_STOP_CORRELATION:
                break
        best = max(matches, key=lambda match: match.correlation, default=None)
        if best and best.correlation > MIN_CORRELATION:
            return best
    return None


def _match_at(photo: Pixels, thumbnail: Pixels, side: float, scale: float) -> ThumbnailMatch:
    """The photo's best position, with its longer side `side` of the thumbnail's pixels long."""
    shape = np.rint(side * np.array(photo.shape) / max(photo.shape)).astype(int)
    height, width = np.clip(shape, 1, thumbnail.shape)
    part = _blurred(cv2.resize(photo, (width, height), interpolation=cv2.INTER_AREA))
    correlations = cv2.matchTemplate(thumbnail, part, cv2.TM_CCOEFF_NORMED)
    position = np.unravel_index(correlations.argmax(), correlations.shape)
    middle = (np.array(correlations.shape) - 1) / 2
    return ThumbnailMatch(
        scale=scale,
        off_centre=math.dist(position, middle) / side,
        correlation=float(correlations.max()),
    )


def _sides_to_try(photo: Pixels, thumbnail: Pixels, unresized_side: float) -> list[float]:
    """Lengths that the photo's longer side may have in the thumbnail, the likeliest first."""
    shape = np.array(photo.shape) / max(photo.shape)
    largest = float(min(thumbnail.shape / shape))
    smallest = math.sqrt(MIN_AREA / shape.prod())
    step_count = math.floor(math.log(largest / smallest, SCALE_STEP)) + 1
    sides = [largest / SCALE_STEP**step for step in range(step_count)]
    if not smallest <= unresized_side <= largest:
        return sides
    # A plain crop gets its exact scale, in place of the steps beside it.
    other_sides = [
        side for side in sides[1:] if abs(math.log(side / unresized_side, SCALE_STEP)) > 1
    ]
    return [largest, unresized_side, *other_sides]


def _blurred(grey: NDArray[Any]) -> Pixels:
    return np.asarray(cv2.GaussianBlur(grey, (0, 0), BLUR_SIGMA), np.uint8)
