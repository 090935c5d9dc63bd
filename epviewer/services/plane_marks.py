"""What is marked on a photo that bears on its homography."""

from collections.abc import Sequence
from dataclasses import dataclass

from epviewer.geometry.frame import Frame
from epviewer.priors.parameters import default_priors
from epviewer.priors.table_fit import TableFit, calibration_shapes, canonicalise_labels, fit_table
from epviewer.records.labels import Label, PlaneAnnotation, Shape
from epviewer.records.project import PhotoEntry
from epviewer.records.table import KnownTable


@dataclass(frozen=True)
class PlaneMarks:
    """All that a homography depends on."""

    plane: PlaneAnnotation
    shapes: tuple[Shape, ...]
    frame: Frame
    focal: float | None  # in pixels, from EXIF

    def solve(self) -> TableFit | str:
        """The table, or why there is none."""
        try:
            return fit_table(self.plane, self.shapes, self.frame, self.focal, default_priors())
        except ValueError as error:
            return str(error)

    def known_table(self) -> KnownTable | None:
        """The table as a pursuit takes it, or None if there is none with a reliable outline."""
        table_fit = self.solve()
        if isinstance(table_fit, str) or table_fit.is_outline_unreliable:
            return None
        return table_fit.known_table


def collect_plane_marks(
    plane: PlaneAnnotation, shapes: Sequence[Shape], labels: Sequence[Label], entry: PhotoEntry
) -> PlaneMarks:
    """A photo's plane marks, with only those of its shapes that bear on the homography."""
    priors = default_priors()
    relevant_shapes = calibration_shapes(canonicalise_labels(shapes, labels, priors), priors)
    return PlaneMarks(plane, tuple(relevant_shapes), frame=entry.frame, focal=entry.focal)
