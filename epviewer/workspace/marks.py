"""What is marked on a photo that bears on its homography."""

from collections.abc import Sequence
from dataclasses import dataclass

from epviewer.geometry.frame import Frame
from epviewer.priors.parameters import shipped_priors
from epviewer.priors.tabletop import Tabletop, bearing_on_plane, in_known_terms, tabletop
from epviewer.scene.labels import Label, Plane, Shape
from epviewer.scene.records import PhotoEntry
from epviewer.scene.table import KnownTable


@dataclass(frozen=True)
class Marked:
    """All that a homography depends on."""

    plane: Plane
    shapes: tuple[Shape, ...]
    frame: Frame
    focal: float | None

    def solved(self) -> Tabletop | str:
        """The table, or why there is none."""
        try:
            return tabletop(self.plane, self.shapes, self.frame, self.focal, shipped_priors())
        except ValueError as error:
            return str(error)

    def known_table(self) -> KnownTable | None:
        top = self.solved()
        return top.known_table if isinstance(top, Tabletop) and not top.misleading else None


def marks_of(
    plane: Plane, shapes: Sequence[Shape], labels: Sequence[Label], entry: PhotoEntry
) -> Marked:
    priors = shipped_priors()
    bearing = bearing_on_plane(in_known_terms(shapes, labels, priors), priors)
    return Marked(plane, tuple(bearing), entry.frame, entry.focal)
