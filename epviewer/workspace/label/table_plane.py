"""The homography of the photo in hand, worked out in the background whenever its marks change."""

from dataclasses import replace
from typing import Any

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import back_project
from epviewer.priors.table_fit import TableFit, calibration_warning
from epviewer.records.labels import PlaneAnnotation
from epviewer.services.plane_marks import PlaneMarks, collect_plane_marks
from epviewer.store.edits import RecordChange
from epviewer.util.text import format_count
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.project.editor import ProjectEditor


def current_plane_marks(editor: ProjectEditor) -> PlaneMarks | None:
    plane = editor.photo_labels.plane
    picture = editor.loaded_photo
    if not (plane and picture and editor.is_editable):
        return None
    return collect_plane_marks(plane, editor.photo_labels.shapes, editor.labels, picture.entry)


def plane_marks_for_pursuit(editor: ProjectEditor) -> PlaneMarks | None:
    return (
        current_plane_marks(editor)
        if editor.photo_labels.plane and editor.photo_labels.plane.for_pursuit
        else None
    )


def set_plane(editor: ProjectEditor, title: str, **fields: Any) -> None:
    before = editor.photo_labels.plane
    editor.commit(
        title,
        [
            RecordChange(
                before, replace(before or PlaneAnnotation(editor.photo_name or ""), **fields)
            )
        ],
    )


def set_for_pursuit(editor: ProjectEditor, used: bool) -> None:
    set_plane(editor, f"{'Use' if used else 'Leave out'} the homography", for_pursuit=used)


def format_distance(top: TableFit | None, ends: Floats) -> str:
    if not (top and top.calibration.scale_source):
        return "no scale yet"
    found = top.calibration
    centimetres = 100 * np.linalg.norm(np.diff(back_project(found.homography, ends), axis=0))
    if np.isnan(centimetres):
        return "beyond the horizon"
    low, high = centimetres * found.length_uncertainty(ends)
    doubt = f" ({low:.0f} to {high:.0f})" if high - low > 0.1 * centimetres else ""
    return f"{centimetres:.1f} cm{doubt}"


def clear_plane(editor: ProjectEditor) -> None:
    editor.commit("Remove the homography", [RecordChange(editor.photo_labels.plane, None)])


class PlaneEstimator:
    def __init__(self, editor: ProjectEditor) -> None:
        self.tabletop: TableFit | None = None  # while a new one is worked out, the one before
        self.error: str | None = None
        self.jobs = JobQueue(editor.post, editor.notify_changed, editor.show_error)
        self._editor = editor
        self._marked: PlaneMarks | None = None

    @property
    def warning(self) -> str | None:
        """What the user should supply or correct."""
        if not (self.tabletop and self._marked):
            return self.error
        top = self.tabletop
        plane = self._marked.plane
        if doubt := calibration_warning(top.calibration, plane.length, plane.width):
            return doubt
        if not top.has_known_edges:
            return "label the table with a polygon or an ellipse, to give it its edges"
        if top.is_outline_unreliable:
            return (
                "the plates leave the table's size open, so pursuits do not use it; "
                "label more plates, far apart, or mark the four corners of a rectangle"
            )
        if top.is_size_uncertain:
            return "the table's size is little more than a guess; give a size or a distance"
        return None if top.known_table else "no table has this size; are the sizes in centimetres?"

    @property
    def summary(self) -> str:
        if not self.tabletop:
            return ""
        top = self.tabletop.table_shape
        found = self.tabletop.calibration
        lines = []
        if found.scale_source and self.tabletop.has_known_edges:
            sides = " by ".join(f"{100 * s:.0f}" for s in (top.length, top.width)[top.round :])
            low, high = self.tabletop.size_range - 1
            doubt = f" ({low:+.0%} to {high:+.0%})" * bool(high - low > 0.1)
            lines.append(f"Table: {sides} cm{' across' * top.round}{doubt}")
        if found.size and found.aspect_range:
            low, high = found.aspect_range
            reach = f" (95%: {low:.2f} to {high:.2f})" * (high > low)
            lines.append(f"Proportions: {found.size[0] / found.size[1]:.2f}{reach}")
        height = f"{100 * found.camera.position[2]:.0f} cm up, " * bool(found.scale_source)
        pitch = f"{np.degrees(found.camera.pitch):.0f}° down"
        lines.append(f"Camera: {height}{pitch}, focal {found.focal:.0f} px")
        if found.scale_source:
            plates = format_count(self.tabletop.plate_count, "plate")
            sources = {"sizes": "the typed size", "distance": "the ruler's line", "plates": plates}
            lines.append(f"Scale from {sources[found.scale_source]}")
        return "\n".join(lines)

    def sync(self) -> None:
        """Call this when the workbench has changed."""
        now = current_plane_marks(self._editor)
        before = self._marked
        if now != before:
            self._marked = now
            self.jobs.discard_pending()
            if not (now and before and now.plane.photo == before.plane.photo):
                self.tabletop = self.error = None
            if now:
                self.jobs.submit(lambda _: now.solve(), self._arrived)

    def _arrived(self, result: TableFit | str) -> None:
        self.tabletop, self.error = (None, result) if isinstance(result, str) else (result, None)
        self._editor.notify_changed()
