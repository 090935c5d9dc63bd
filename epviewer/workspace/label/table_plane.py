"""The homography of the current photo, worked out in the background whenever its marks change."""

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

CENTIMETRES_PER_METRE = 100
MIN_SHOWN_UNCERTAINTY = 0.1  # a range is shown if it is wider than this fraction of its value


def current_plane_marks(editor: ProjectEditor) -> PlaneMarks | None:
    """All that the current photo's homography depends on, or None if it has no plane."""
    plane = editor.photo_labels.plane
    loaded_photo = editor.loaded_photo
    if not (plane and loaded_photo and editor.is_editable):
        return None
    return collect_plane_marks(plane, editor.photo_labels.shapes, editor.labels, loaded_photo.entry)


def plane_marks_for_pursuit(editor: ProjectEditor) -> PlaneMarks | None:
    """The same, but only if the user lets pursuits use the plane."""
    plane = editor.photo_labels.plane
    return current_plane_marks(editor) if plane and plane.for_pursuit else None


def set_plane(editor: ProjectEditor, title: str, **fields: Any) -> None:
    """Set some fields of the current photo's `PlaneAnnotation`, which is added if need be."""
    before = editor.photo_labels.plane
    after = replace(before or PlaneAnnotation(editor.photo_name or ""), **fields)
    editor.commit(title, [RecordChange(before, after)])


def set_for_pursuit(editor: ProjectEditor, used: bool) -> None:
    """Say whether pursuits of the current photo take its homography as known."""
    set_plane(editor, f"{'Use' if used else 'Leave out'} the homography", for_pursuit=used)


def format_distance(tabletop: TableFit | None, endpoints: Floats) -> str:
    """The distance on the table between (2, 2) endpoints in pixels, as text for the ruler."""
    if not (tabletop and tabletop.calibration.scale_source):
        return "no scale yet"
    calibration = tabletop.calibration
    table_points = back_project(calibration.homography, endpoints)
    centimetres = CENTIMETRES_PER_METRE * np.linalg.norm(np.diff(table_points, axis=0))
    if np.isnan(centimetres):
        return "beyond the horizon"
    text = f"{centimetres:.1f} cm"
    low, high = centimetres * calibration.length_uncertainty(endpoints)
    if high - low > MIN_SHOWN_UNCERTAINTY * centimetres:
        text += f" ({low:.0f} to {high:.0f})"
    return text


def clear_plane(editor: ProjectEditor) -> None:
    editor.commit("Remove the homography", [RecordChange(editor.photo_labels.plane, None)])


class PlaneEstimator:
    """Keeps `tabletop` fitted to the marks of the current photo."""

    def __init__(self, editor: ProjectEditor) -> None:
        self.tabletop: TableFit | None = None  # while a new one is worked out, the one before
        self.error: str | None = None  # why the marks give no homography
        self.jobs = JobQueue(editor.post, editor.notify_changed, editor.show_error)
        self._editor = editor
        self._plane_marks: PlaneMarks | None = None

    @property
    def warning(self) -> str | None:
        """What the user should supply or correct."""
        if not (self.tabletop and self._plane_marks):
            return self.error
        tabletop = self.tabletop
        plane = self._plane_marks.plane
        if warning := calibration_warning(tabletop.calibration, plane.length, plane.width):
            return warning
        if not tabletop.has_known_edges:
            return "label the table with a polygon or an ellipse, to give it its edges"
        if tabletop.is_outline_unreliable:
            return (
                "the plates leave the table's size open, so pursuits do not use it; "
                "label more plates, far apart, or mark the four corners of a rectangle"
            )
        if tabletop.is_size_uncertain:
            return "the table's size is little more than a guess; give a size or a distance"
        if not tabletop.known_table:
            return "no table has this size; are the sizes in centimetres?"
        if not tabletop.calibration.is_reliable:
            return "proportions may be over 10% off; label more plates, or mark four corners"
        return None

    @property
    def summary(self) -> str:
        """Some lines on the table, the camera and where the scale comes from."""
        tabletop = self.tabletop
        if not tabletop:
            return ""
        calibration = tabletop.calibration
        lines = []
        if calibration.scale_source and tabletop.has_known_edges:
            lines.append(_describe_table_size(tabletop))
        if calibration.size and calibration.aspect_range:
            low, high = calibration.aspect_range
            interval = f" (95%: {low:.2f} to {high:.2f})" if high > low else ""
            lines.append(f"Proportions: {calibration.size[0] / calibration.size[1]:.2f}{interval}")
        else:
            lines.append(f"Proportions: within {calibration.proportion_error:.0%}")
        lines.append(_describe_camera(tabletop))
        if calibration.scale_source:
            plates = format_count(calibration.plate_count, "plate")
            sources = {"sizes": "the typed size", "distance": "the ruler's line", "plates": plates}
            lines.append(f"Scale from {sources[calibration.scale_source]}")
        return "\n".join(lines)

    def sync(self) -> None:
        """Start a new fit if the editor's marks have changed."""
        plane_marks = current_plane_marks(self._editor)
        previous = self._plane_marks
        if plane_marks == previous:
            return
        self._plane_marks = plane_marks
        self.jobs.discard_pending()
        if not (plane_marks and previous and plane_marks.plane.photo == previous.plane.photo):
            self.tabletop = None
            self.error = None
        if plane_marks:
            self.jobs.submit(lambda _: plane_marks.solve(), self._on_solve_done)

    def _on_solve_done(self, result: TableFit | str) -> None:
        if isinstance(result, str):
            self.tabletop = None
            self.error = result
        else:
            self.tabletop = result
            self.error = None
        self._editor.notify_changed()


def _describe_table_size(tabletop: TableFit) -> str:
    table_shape = tabletop.table_shape
    length = CENTIMETRES_PER_METRE * table_shape.length
    width = CENTIMETRES_PER_METRE * table_shape.width
    if table_shape.round:
        text = f"Table: {width:.0f} cm across"
    else:
        over_length, over_width = ("over " if is_cut else "" for is_cut in tabletop.is_cut)
        text = f"Table: {over_length}{length:.0f} by {over_width}{width:.0f} cm"
    low, high = tabletop.size_range - 1
    if high - low > MIN_SHOWN_UNCERTAINTY:
        text += f" ({low:+.0%} to {high:+.0%})"
    return text


def _describe_camera(tabletop: TableFit) -> str:
    calibration = tabletop.calibration
    parts = []
    if calibration.scale_source:
        parts.append(f"{CENTIMETRES_PER_METRE * calibration.camera.position[2]:.0f} cm up")
    parts.append(f"{np.degrees(calibration.camera.pitch):.0f}° down")
    parts.append(f"focal {calibration.focal:.0f} px")
    return f"Camera: {', '.join(parts)}"
