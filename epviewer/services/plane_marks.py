"""What is marked on a photo that bears on its homography, and the one fit of that."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

from epviewer.geometry.frame import Frame
from epviewer.priors.deferred import labelled_evidence, parameters, table_fit, table_report
from epviewer.priors.table_labels import canonicalise_labels
from epviewer.records.labels import (
    MANUAL_MAKER,
    MODEL_MAKER,
    SCORE_ATTRIBUTE,
    Label,
    PlaneAnnotation,
    Shape,
)
from epviewer.records.plane_fit import PlaneFit
from epviewer.records.project import PhotoEntry
from epviewer.records.table import KnownTable
from epviewer.store.deferred import plane_fits
from epviewer.store.project import Project

if TYPE_CHECKING:
    from epviewer.priors.table_fit import TableFit


@dataclass(frozen=True)
class PlaneMarks:
    """All that a homography depends on, and nothing else."""

    plane: PlaneAnnotation
    shapes: tuple[Shape, ...]
    frame: Frame
    focal: float | None  # in pixels, from EXIF

    @cached_property
    def digest(self) -> str:
        """The same for marks that give the same fit, on whichever photo."""
        plane = replace(self.plane, photo="", for_pursuit=True)
        shapes = [
            (shape.label, shape.kind, shape.parts, shape.maker, shape.draft, shape.score)
            for shape in self.shapes
        ]
        text = repr((plane, shapes, self.frame, self.focal))
        return hashlib.sha256(text.encode(errors="replace")).hexdigest()

    def solve(self) -> TableFit | str:
        """The table, or why there is none."""
        try:
            return table_fit.fit_table(
                self.plane, self.shapes, self.frame, self.focal, parameters.default_priors()
            )
        except ValueError as error:
            return str(error)

    def summarise(self, result: TableFit | str) -> PlaneFit:
        """What is kept of the result of `solve`."""
        if isinstance(result, str):
            return PlaneFit(self.digest, plane=None, warning=result)
        return PlaneFit(self.digest, plane=result.placed, warning=table_report.fit_warning(result))

    def fit(self, stored: PlaneFit | None = None) -> PlaneFit:
        """The stored fit if it is of these marks, or else a new one."""
        if stored and stored.digest == self.digest:
            return stored
        return self.summarise(self.solve())

    def known_table(self) -> KnownTable | None:
        """The table as a pursuit takes it. None for a draft, and for an unreliable outline."""
        if self.plane.draft:
            return None
        table_fit = self.solve()
        if isinstance(table_fit, str) or table_fit.is_outline_unreliable:
            return None
        return table_fit.known_table


def collect_plane_marks(
    plane: PlaneAnnotation, shapes: Sequence[Shape], labels: Sequence[Label], entry: PhotoEntry
) -> PlaneMarks:
    """A photo's plane marks, with only those of its shapes that bear on the homography."""
    priors = parameters.default_priors()
    relevant_shapes = labelled_evidence.evidence_shapes(
        plane, canonicalise_labels(shapes, labels, priors), priors
    )
    return PlaneMarks(
        plane=plane,
        shapes=tuple(map(_as_evidence, relevant_shapes)),
        frame=entry.frame,
        focal=entry.focal,
    )


def read_plane_marks(project: Project, photo: str) -> tuple[PlaneMarks | None, PlaneFit | None]:
    """A photo's marks, if it has a plane, and the fit that was stored last, which may be old."""
    with project.database.transaction():
        stored = project.photo_labels(photo)
        labels = project.labels()
    if not (stored.plane and stored.entry):
        return None, None
    return collect_plane_marks(stored.plane, stored.shapes, labels, stored.entry), stored.plane_fit


def store_plane_fit(project: Project, photo: str, fit: PlaneFit) -> None:
    """Keep a fit, unless the photo's marks have changed since. That is no step of the history."""
    with project.database.transaction(writing=True) as connection:
        marks, _ = read_plane_marks(project, photo)
        if marks and marks.digest == fit.digest:
            plane_fits.save_fit(connection, photo, fit)


def refresh_plane_fit(project: Project, photo: str) -> None:
    """Bring a photo's stored fit up to date, if it has a plane."""
    marks, stored = read_plane_marks(project, photo)
    if marks:
        store_plane_fit(project, photo, marks.fit(stored))


def _as_evidence(shape: Shape) -> Shape:
    """The shape without what a fit does not read, so that hiding it, say, changes no marks."""
    return Shape(
        label=shape.label,
        kind=shape.kind,
        parts=shape.parts,
        attributes={SCORE_ATTRIBUTE: shape.score} if shape.draft else {},
        maker=shape.maker if shape.maker.startswith(MODEL_MAKER) else MANUAL_MAKER,
        draft=shape.draft,
    )
