"""Bounds that are checked when a record is read. These are quicker to import than pydantic's."""

from typing import Annotated

from annotated_types import Ge, Gt, Le

Positive = Annotated[float, Gt(0)]
NonNegative = Annotated[float, Ge(0)]
Proportion = Annotated[float, Ge(0), Le(1)]
