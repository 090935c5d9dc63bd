"""From the table that a pursuit found to what a project stores of it."""

from dataclasses import dataclass

from epviewer.geometry.arrays import Pixels
from epviewer.geometry.deferred import lines
from epviewer.geometry.frame import Frame
from epviewer.priors.deferred import table_report
from epviewer.records.labels import PlaneAnnotation, Points, Shape, ShapeKind, as_points
from epviewer.records.steps import Step

STORED_DECIMALS = 1  # of the pixels of a line or an edge


@dataclass(frozen=True)
class TableDraft:
    """A drafted top and its plane. Neither has a photo yet, nor the shape a label or an id."""

    shape: Shape
    plane: PlaneAnnotation | None  # None from a recipe that does not estimate one

    @property
    def warning(self) -> str | None:
        """What to tell the user of it, if anything."""
        return table_report.UNSURE_TOP if self.plane and self.plane.unsure else None


def draft_table(step: Step, pixels: Pixels, maker: str) -> TableDraft | None:
    """The draft of the table in a pursuit's step, if it found one. `pixels` are the photo's."""
    table = step.belief.table if step.belief else None
    if table is None or len(table.outline) < 3:
        return None
    frame = Frame(width=pixels.shape[1], height=pixels.shape[0])
    outline = as_points(frame.to_pixels(table.outline))
    shape = Shape(label="", kind=ShapeKind.POLYGON, parts=(outline,), maker=maker, draft=True)
    if table.plane is None:
        return TableDraft(shape, plane=None)
    edges: Points = ()
    if table.edges is not None:
        edges = as_points(frame.to_pixels(table.edges).reshape(-1, 2).round(STORED_DECIMALS))
    plane = PlaneAnnotation(
        round=table.is_round,
        edges=edges,
        draft=True,
        unsure=not table.is_sure,
        lines=stored_lines(pixels),
    )
    return TableDraft(shape, plane)


def stored_lines(pixels: Pixels) -> Points:
    """A photo's straight lines, as a `PlaneAnnotation` holds them."""
    return as_points(lines.find_lines(pixels).segments.reshape(-1, 2).round(STORED_DECIMALS))
