"""The field `ellipse` of a detection, in the files that `epviewer detect` writes."""

import math
from typing import Annotated, Any

import pydantic

from epviewer.geometry.ellipses import Ellipse
from epviewer.records.labels import MAX_COORDINATE

ELLIPSE_FIELD = "ellipse"

_Number = Annotated[float, pydantic.Field(gt=-MAX_COORDINATE, lt=MAX_COORDINATE)]


class _EllipseField(pydantic.BaseModel):
    centre: tuple[_Number, _Number]
    radii: tuple[_Number, _Number]  # the larger first
    degrees: _Number  # clockwise from the x axis to the first radius


def ellipse_to_field(ellipse: Ellipse) -> dict[str, Any]:
    """The field's value for an ellipse in pixels."""
    field = _EllipseField(
        centre=(round(ellipse.x, 2), round(ellipse.y, 2)),
        radii=(round(ellipse.major, 2), round(ellipse.minor, 2)),
        degrees=round(math.degrees(ellipse.angle), 2),
    )
    return field.model_dump(mode="json")


def parse_ellipse_field(value: object) -> Ellipse:
    """The inverse of `ellipse_to_field`. Raises ValueError."""
    field = _EllipseField.model_validate(value)
    x, y = field.centre
    major, minor = field.radii
    return Ellipse(x=x, y=y, major=major, minor=minor, angle=math.radians(field.degrees))
