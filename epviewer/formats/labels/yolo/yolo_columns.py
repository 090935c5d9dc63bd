"""What the extra numbers in YOLO's rows are. One row cannot tell, so a whole source is judged.

After its class, a row has a box or a polygon. Detectors add a score, some before the box and most
after it, and trackers add an id. A box with both has as many numbers as a triangle.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

RowValues = Sequence[float]  # without its class

BOX_VALUE_COUNT = 4  # numbers
TRIANGLE_VALUE_COUNT = 6
MAX_OVERHANG = 0.02  # of a photo's side, by which a box may pass its edge and still count as inside
IMPLAUSIBLE_TRIANGLE_COUNT = 10  # no real set of polygons has this many, and no other shape


@dataclass(frozen=True)
class YoloColumns:
    is_score_first: bool = False
    has_track_id: bool = False  # after the score
    is_extra_track_id: bool = False  # a box's one extra number is an id
    warning: str = ""  # how the rows were read, where another reading fits too
    rejected_row_length: int = 0  # rows with this many numbers cannot be told
    rejection_reason: str = ""

    def parse_row(self, row: RowValues) -> tuple[list[float], dict[str, Any]]:
        """The coordinates, and the extra numbers by name. Raises ValueError."""
        values = list(row)
        extras: dict[str, Any] = {}
        if len(values) < BOX_VALUE_COUNT:
            raise ValueError(
                "a row needs a class, and four numbers for a box or more for a polygon"
            )
        if len(values) == self.rejected_row_length:
            raise ValueError(self.rejection_reason)
        if (len(values) == BOX_VALUE_COUNT + 1 and self.is_extra_track_id) or (
            len(values) >= TRIANGLE_VALUE_COUNT and len(values) % 2 == 0 and self.has_track_id
        ):
            extras["track_id"] = int(values.pop())
        if len(values) % 2:
            is_first = self.is_score_first and len(values) == BOX_VALUE_COUNT + 1
            extras["score"] = values.pop(0 if is_first else -1)
        return values, extras


def infer_columns(rows: Sequence[RowValues], expects_triangles: bool) -> YoloColumns:
    """`expects_triangles` settles the doubt for a source whose writer adds no columns."""
    even = [row for row in rows if len(row) >= TRIANGLE_VALUE_COUNT and len(row) % 2 == 0]
    may_be_tracked = bool(even) and all(map(_may_be_tracked, even))
    may_be_boxes = not expects_triangles and all(
        len(row) == TRIANGLE_VALUE_COUNT and _is_inside(row[:BOX_VALUE_COUNT]) for row in even
    )
    if may_be_tracked and any(row[-1] > 1 for row in even):
        return YoloColumns(has_track_id=True)
    if may_be_tracked and may_be_boxes:  # an id of 1 may also be a vertex on the lower edge
        doubt = "read as a box, a score and a track's id, though it could be a triangle"
        return YoloColumns(has_track_id=True, warning=doubt)
    if may_be_boxes and len(even) >= IMPLAUSIBLE_TRIANGLE_COUNT:
        refusal = "its columns are ambiguous: a triangle, or a box and two more numbers"
        return YoloColumns(rejected_row_length=TRIANGLE_VALUE_COUNT, rejection_reason=refusal)
    return _with_one_extra([row for row in rows if len(row) == BOX_VALUE_COUNT + 1])


def _with_one_extra(rows: Sequence[RowValues]) -> YoloColumns:
    if not rows:
        return YoloColumns()
    extras = [row[-1] for row in rows]
    if all(map(_is_id, extras)) and max(extras) > 1:
        return YoloColumns(is_extra_track_id=True)
    if min(extras) < 0 or 1 < max(extras) <= math.tau:
        refusal = "its last column is no score; if it is an angle, give the box's four corners"
        return YoloColumns(rejected_row_length=BOX_VALUE_COUNT + 1, rejection_reason=refusal)

    inside_if_last = sum(_is_inside(row[:BOX_VALUE_COUNT]) for row in rows)
    inside_if_first = sum(_is_inside(row[1:]) for row in rows)
    if inside_if_last > inside_if_first:
        return YoloColumns()
    if inside_if_last == inside_if_first:
        doubt = "read with the score last, though the columns' order is ambiguous"
        return YoloColumns(warning=doubt)
    if inside_if_first == len(rows):
        doubt = "read with the score before the box, as only that order of the columns fits"
        return YoloColumns(is_score_first=True, warning=doubt)
    refusal = "the columns' order is ambiguous: the score may be before the box or after it"
    return YoloColumns(rejected_row_length=BOX_VALUE_COUNT + 1, rejection_reason=refusal)


def _may_be_tracked(row: RowValues) -> bool:
    return _is_id(row[-1]) and 0 < row[-2] <= 1


def _is_id(value: float) -> bool:
    return value >= 0 and value.is_integer()


def _is_inside(box: RowValues) -> bool:
    x, y, width, height = box
    return max(abs(x - 0.5) + width / 2, abs(y - 0.5) + height / 2) <= 0.5 + MAX_OVERHANG
