"""Copying a homography to the other photos of a camera that has not moved."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from epviewer.geometry import polygons
from epviewer.geometry.camera import back_project, project_points
from epviewer.geometry.frame import Frame
from epviewer.priors.table_labels import main_top, table_label_names
from epviewer.records.labels import Label, PlaneAnnotation, Shape, as_points
from epviewer.records.project import PhotoEntry
from epviewer.services.plane_marks import collect_plane_marks
from epviewer.store.edits import RecordChange, additions_of, assign_to_photo, removals_of
from epviewer.store.project import PhotoLabels
from epviewer.util.errors import UserError

if TYPE_CHECKING:
    from epviewer.priors.table_fit import TableFit

_SQUARE_SIDE = 0.5  # of the distance from the camera: the square that holds a plane with no corners


@dataclass(frozen=True)
class PlaneCopier:
    """One photo's homography and table, ready to be given to others."""

    plane: PlaneAnnotation  # which gives the same homography, whatever a photo shows
    top: Shape | None
    frame: Frame
    table_names: frozenset[str]
    top_labels: tuple[Label, ...]  # the top's, if there is one, which another project may lack

    @classmethod
    def of(cls, source: PhotoLabels, labels: Sequence[Label]) -> Self:
        """Raises a UserError if the photo has no homography, or only a draft of one."""
        if not (source.plane and source.entry):
            raise UserError("This photo has no homography to copy; press C to mark its table")
        if source.plane.draft:
            raise UserError("This photo's homography is a draft; accept its table first")
        table_fit = collect_plane_marks(source.plane, source.shapes, labels, source.entry).solve()
        if isinstance(table_fit, str):
            raise UserError(f"This photo has no homography to copy: {table_fit}")
        table_names = frozenset(table_label_names(labels))
        tables = [shape for shape in source.shapes if shape.label in table_names]
        top = main_top(tables, with_drafts=False)
        return cls(
            plane=source.plane if source.plane.copied else _fixed_plane(table_fit),
            top=top,
            frame=source.entry.frame,
            table_names=table_names,
            top_labels=tuple(label for label in labels if top and label.name == top.label),
        )

    def changes_for(self, entry: PhotoEntry, target: PhotoLabels) -> list[RecordChange] | str:
        """The changes that give a photo this plane and this table, or why it cannot have them."""
        if entry.frame != self.frame:
            return (
                f"it has {entry.width} x {entry.height} pixels, "
                f"and the homography is for {self.frame.width} x {self.frame.height}"
            )
        changes: list[RecordChange] = []
        tables = [shape for shape in target.shapes if shape.label in self.table_names]
        old_top = main_top(tables, with_drafts=True)
        if self.top and not (old_top and old_top.parts == self.top.parts and not old_top.draft):
            changes += removals_of([old_top] if old_top else [])
            changes += additions_of(assign_to_photo([self.top], entry.path))
        plane = replace(self.plane, photo=entry.path)
        if plane != target.plane:
            changes.append(RecordChange(target.plane, plane))
        return changes


def _fixed_plane(table_fit: TableFit) -> PlaneAnnotation:
    """A rectangle with both its sizes, which no other evidence can move."""
    calibration = table_fit.calibration
    plane = table_fit.plane
    if calibration.size:
        corners = plane.corners
        length, width = calibration.size
    else:
        middle = back_project(calibration.homography, calibration.anchor)
        distance = np.linalg.norm(np.subtract(calibration.camera.position, [*middle, 0]))
        length = width = float(_SQUARE_SIDE * distance)
        square = middle + polygons.rectangle(length, width)
        corners = as_points(project_points(calibration.homography, square))
    return PlaneAnnotation(
        corners=corners,
        is_table=bool(plane.corners and plane.is_table),
        length=length,
        width=width,
        round=plane.round,
        for_pursuit=plane.for_pursuit,
        diameter=plane.diameter,
        edges=plane.edges,
        unsure=not table_fit.is_reliable,
        copied=True,
        scale_error=table_fit.scale_error if table_fit.is_metric else None,
    )
