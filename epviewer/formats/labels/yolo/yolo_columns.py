"""What the extra numbers in YOLO's rows are. One row cannot tell, so a whole source is checked.

After its class, a row has a box or a polygon. Detectors add a score, some before the box and most
after it, and trackers add an id. A box with both has as many numbers as a triangle.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

RowValues = Sequence[float]  # a row's numbers after its class

BOX_VALUE_COUNT = 4
SCORED_BOX_VALUE_COUNT = 5  # a box with one extra number
TRIANGLE_VALUE_COUNT = 6
MAX_OVERHANG = 0.02  # of a photo's side, by which a box may pass its edge and still count as inside
IMPLAUSIBLE_TRIANGLE_COUNT = 10  # no real set of polygons has this many, and no other shape


@dataclass(frozen=True)
class YoloColumns:
    """How to read the rows of one source."""

    is_score_first: bool = False
    has_track_id: bool = False  # after the score
    is_extra_track_id: bool = False  # a box's one extra number is an id
    warning: str = ""  # how the rows were read, where another reading fits too
    rejected_row_length: int = 0  # rows with this many numbers cannot be told
    rejection_reason: str = ""

    def parse_row(self, row: RowValues) -> tuple[list[float], dict[str, Any]]:
        """The coordinates, and the extra numbers by name. Raises ValueError."""
        if len(row) < BOX_VALUE_COUNT:
            raise ValueError(
                "a row needs a class, and four numbers for a box or more for a polygon"
            )
        if len(row) == self.rejected_row_length:
            raise ValueError(self.rejection_reason)
        values = list(row)
        extras: dict[str, Any] = {}
        if len(row) == SCORED_BOX_VALUE_COUNT:
            ends_in_track_id = self.is_extra_track_id
        else:
            ends_in_track_id = self.has_track_id and _has_polygon_length(row)
        if ends_in_track_id:
            extras["track_id"] = int(values.pop())
        if len(values) == SCORED_BOX_VALUE_COUNT and self.is_score_first:
            extras["score"] = values.pop(0)
        elif len(values) % 2:
            extras["score"] = values.pop()
        return values, extras


def infer_columns(rows: Sequence[RowValues], expects_triangles: bool) -> YoloColumns:
    """Work out the columns from all of a source's rows.

    `expects_triangles` says that its writer adds no columns, so that six numbers are a triangle.
    """
    polygon_rows = [row for row in rows if _has_polygon_length(row)]
    may_be_tracked = bool(polygon_rows) and all(map(_may_end_in_score_and_id, polygon_rows))
    may_be_boxes = not expects_triangles and all(
        len(row) == TRIANGLE_VALUE_COUNT and _is_box_inside(row[:BOX_VALUE_COUNT])
        for row in polygon_rows
    )
    if may_be_tracked and any(row[-1] > 1 for row in polygon_rows):
        return YoloColumns(has_track_id=True)
    if may_be_tracked and may_be_boxes:  # an id of 1 may also be a vertex on the lower edge
        warning = "read as a box, a score and a track's id, though it could be a triangle"
        return YoloColumns(has_track_id=True, warning=warning)
    if may_be_boxes and len(polygon_rows) >= IMPLAUSIBLE_TRIANGLE_COUNT:
        reason = "its columns are ambiguous: a triangle, or a box and two more numbers"
        return YoloColumns(rejected_row_length=TRIANGLE_VALUE_COUNT, rejection_reason=reason)
    return _infer_extra_column([row for row in rows if len(row) == SCORED_BOX_VALUE_COUNT])


def _infer_extra_column(rows: Sequence[RowValues]) -> YoloColumns:
    """For rows that have a box and one more number."""
    if not rows:
        return YoloColumns()
    last_values = [row[-1] for row in rows]
    if all(map(_is_id, last_values)) and max(last_values) > 1:
        return YoloColumns(is_extra_track_id=True)
    if min(last_values) < 0 or 1 < max(last_values) <= math.tau:
        reason = "its last column is no score; if it is an angle, give the box's four corners"
        return YoloColumns(rejected_row_length=SCORED_BOX_VALUE_COUNT, rejection_reason=reason)

    inside_if_score_last = sum(1 for row in rows if _is_box_inside(row[:-1]))
    inside_if_score_first = sum(1 for row in rows if _is_box_inside(row[1:]))
    if inside_if_score_last > inside_if_score_first:
        return YoloColumns()
    if inside_if_score_last == inside_if_score_first:
        warning = "read with the score last, though the columns' order is ambiguous"
        return YoloColumns(warning=warning)
    if inside_if_score_first == len(rows):
        warning = "read with the score before the box, as only that order of the columns fits"
        return YoloColumns(is_score_first=True, warning=warning)
    reason = "the columns' order is ambiguous: the score may be before the box or after it"
    return YoloColumns(rejected_row_length=SCORED_BOX_VALUE_COUNT, rejection_reason=reason)


def _has_polygon_length(row: RowValues) -> bool:
    return len(row) >= TRIANGLE_VALUE_COUNT and len(row) % 2 == 0


def _may_end_in_score_and_id(row: RowValues) -> bool:
    return _is_id(row[-1]) and 0 < row[-2] <= 1


def _is_id(value: float) -> bool:
    return value >= 0 and value.is_integer()


def _is_box_inside(box: RowValues) -> bool:
    """Whether a normalised centre and sides make a box inside the photo."""
    x, y, width, height = box
    return max(abs(x - 0.5) + width / 2, abs(y - 0.5) + height / 2) <= 0.5 + MAX_OVERHANG
