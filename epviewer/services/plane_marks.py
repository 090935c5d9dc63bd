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
    focal: float | None

    def solve(self) -> TableFit | str:
        """The table, or why there is none."""
        try:
            return fit_table(self.plane, self.shapes, self.frame, self.focal, default_priors())
        except ValueError as error:
            return str(error)

    def known_table(self) -> KnownTable | None:
        top = self.solve()
        return (
            top.known_table if isinstance(top, TableFit) and not top.is_outline_unreliable else None
        )


def collect_plane_marks(
    plane: PlaneAnnotation, shapes: Sequence[Shape], labels: Sequence[Label], entry: PhotoEntry
) -> PlaneMarks:
    priors = default_priors()
    bearing = calibration_shapes(canonicalise_labels(shapes, labels, priors), priors)
    return PlaneMarks(plane, tuple(bearing), entry.frame, entry.focal)
