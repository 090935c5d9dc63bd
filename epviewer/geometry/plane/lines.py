"""A photo's straight lines, found once and used by every fit."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from epviewer.geometry.arrays import Floats, Pixels
from epviewer.geometry.frame import Frame
from epviewer.geometry.plane.model import to_image_points
from epviewer.geometry.plane.segments import Segments
from epviewer.geometry.plane.votes import LineVotes

WORKING_SIDE = 800  # pixels, to which a larger photo is reduced
MAX_LINES = 150
MIN_LINE_LENGTH = 0.03  # of the photo's longer side

# In pixels at the working size.
_MIN_PIECE_LENGTH = 10
_MAX_PIECE_OFFSET = 1.2  # of a piece's ends from the line that it continues
_MAX_GAP = 30  # between two pieces of one line
_BORDER = 4  # a line that runs this near the photo's edge is the edge's, or a frame's
_MAX_PIECES = 500
_MIN_WORKING_SIDE = 16

# The error of a line's direction: what the pixels leave, and how crooked real things are.
_END_SPREAD = 0.0008  # of the photo's longer side
_DIRECTION_SPREAD = np.radians(0.6)
# Neighbours that run the same way, as the stripes of a napkin do, are right or wrong together.
_NEIGHBOUR_DISTANCE = 0.1
_NEIGHBOUR_ANGLE = np.radians(6)
_LINE_WEIGHT = 0.8


@dataclass(frozen=True, eq=False)
class PhotoLines:
    """Straight lines in a photo. It keeps the work done on them, so use one for all refits."""

    frame: Frame
    segments: Floats  # (lines, 2, 2): both ends of each, in pixels

    @cached_property
    def weighted(self) -> Segments:
        """The lines as evidence."""
        ends = to_image_points(self.segments, self.frame)
        middles = ends.mean(axis=1)
        vectors = ends[:, 1] - ends[:, 0]
        distances = np.abs(middles[:, None] - middles) / _NEIGHBOUR_DISTANCE
        turns = np.sin(np.angle(vectors[:, None] / vectors)) / _NEIGHBOUR_ANGLE
        neighbour_counts = np.exp(-(distances**2 + turns**2) / 2).sum(axis=1)
        return Segments(
            ends=ends,
            spreads=np.hypot(_DIRECTION_SPREAD, _END_SPREAD / np.abs(vectors)),
            weights=_LINE_WEIGHT / np.sqrt(neighbour_counts),
        )

    @cached_property
    def votes(self) -> LineVotes:
        return LineVotes(self.weighted)


def find_lines(pixels: Pixels) -> PhotoLines:
    """The longest straight lines in an RGB photo of shape (height, width, 3)."""
    frame = Frame(width=pixels.shape[1], height=pixels.shape[0])
    grey = _reduced_grey(pixels)
    size = np.array(grey.shape[::-1])
    found = None
    if size.min() >= _MIN_WORKING_SIDE:
        found = cv2.createLineSegmentDetector().detect(grey)[0]
    if found is None:
        return PhotoLines(frame, np.zeros((0, 2, 2)))

    pieces = found.reshape(-1, 2, 2).astype(float) + 0.5  # OpenCV counts from a pixel's centre
    is_on_border = ((pieces < _BORDER).all(axis=1) | (pieces > size - _BORDER).all(axis=1)).any(1)
    pieces = _longest(pieces[~is_on_border], _MIN_PIECE_LENGTH, _MAX_PIECES)
    lines = _longest(_join_pieces(pieces), MIN_LINE_LENGTH * size.max(), MAX_LINES)
    return PhotoLines(frame, lines * (frame.width, frame.height) / size)


def _reduced_grey(pixels: Pixels) -> Pixels:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    height, width = grey.shape
    scale = WORKING_SIDE / max(width, height)
    if scale < 1:
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        grey = cv2.resize(grey, size, interpolation=cv2.INTER_AREA)
    return np.asarray(grey, np.uint8)


def _longest(segments: Floats, min_length: float, count: int) -> Floats:
    """The longest segments, longest first."""
    lengths = np.linalg.norm(segments[:, 1] - segments[:, 0], axis=1)
    order = np.argsort(-lengths, kind="stable")[:count]
    return np.asarray(segments[order[lengths[order] >= min_length]])


def _join_pieces(pieces: Floats) -> Floats:
    """Join the pieces into which clutter breaks a line. They come longest first."""
    ends = pieces @ [1, 1j]
    is_free = np.ones(len(ends), bool)
    lines = []
    for index, (start, end) in enumerate(ends):
        if not is_free[index]:
            continue
        is_free[index] = False
        while True:
            length = abs(end - start)
            local = (ends - start) * (length / (end - start))  # the line runs along x from 0
            is_in_line = np.abs(local.imag).max(axis=1) < _MAX_PIECE_OFFSET
            gaps = np.maximum(local.real.min(axis=1) - length, -local.real.max(axis=1))
            joining = is_free & is_in_line & (gaps < min(_MAX_GAP, length))
            if not joining.any():
                break
            is_free &= ~joining
            points = np.append(ends[joining], [start, end])
            along = np.append(local.real[joining], [0, length])
            start = points[along.argmin()]
            end = points[along.argmax()]
        lines.append([[start.real, start.imag], [end.real, end.imag]])
    return np.reshape(lines, (-1, 2, 2))
