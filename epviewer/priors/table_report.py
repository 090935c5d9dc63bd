"""A table's fit in words: its size, its camera, and what the user should supply or correct."""

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import back_project
from epviewer.geometry.plane.calibration import Calibration
from epviewer.priors.table_fit import TableFit
from epviewer.util.text import format_count

CENTIMETRES_PER_METRE = 100
MIN_SHOWN_UNCERTAINTY = 0.1  # a range is shown if it is wider than this fraction of its value
UNSURE_TOP = "the table's top is unsure; check its outline"


def calibration_warning(
    calibration: Calibration, length: float | None, width: float | None
) -> str | None:
    """What the user should supply or correct, given the sizes that they typed."""
    if calibration.is_inconsistent:
        if length and width:
            return "these sizes do not fit these corners; are they swapped, or in another unit?"
        return "no ordinary camera sees a rectangle like this; check the corners"
    if calibration.aspect_range and not calibration.is_reliable:
        if length:
            missing = "the width"
        elif width:
            missing = "the length"
        else:
            missing = "the length and the width"
        return f"the corners leave the proportions open; give {missing}"
    return None


def fit_warning(table_fit: TableFit) -> str | None:
    """The most pressing thing to supply or correct. A fit that is not reliable always has one."""
    plane = table_fit.plane
    if plane.unsure:
        return "it is a copy of a doubtful homography" if plane.copied else UNSURE_TOP
    if warning := calibration_warning(table_fit.calibration, plane.length, plane.width):
        return warning
    if table_fit.is_outline_unreliable:
        return (
            "the photo leaves the table's size open, so pursuits do not use it; "
            "label more plates, far apart, or mark the four corners of a rectangle"
        )
    if not table_fit.is_reliable:
        return "proportions may be over 10% off; label more plates, or mark four corners"
    if not table_fit.is_metric:
        return "there is no scale; give a size or a distance, or label a plate"
    if not table_fit.has_known_edges:
        return "outline the table, or drag along its edges, to say where it ends"
    if table_fit.is_size_uncertain:
        return "the table's size is little more than a guess; give a size or a distance"
    if not table_fit.known_table and all(table_fit.is_side_seen):
        return "no table has this size; are the sizes in centimetres?"
    return None


def describe_fit(table_fit: TableFit) -> str:
    """Some lines on the table, the camera and where the scale comes from."""
    calibration = table_fit.calibration
    lines = []
    if table_fit.is_metric and table_fit.has_known_edges:
        lines.append(describe_table_size(table_fit))
    if table_fit.plane.copied:
        return "\n".join([*lines, _describe_camera(table_fit), "Copied from another photo"])
    if calibration.size and calibration.aspect_range:
        low, high = calibration.aspect_range
        interval = f" (95%: {low:.2f} to {high:.2f})" if high > low else ""
        lines.append(f"Proportions: {calibration.size[0] / calibration.size[1]:.2f}{interval}")
    else:
        lines.append(f"Proportions: within {calibration.proportion_error:.0%}")
    lines.append(_describe_camera(table_fit))
    if calibration.scale_source:
        sources = {
            "sizes": "the typed size",
            "distance": "the ruler's line",
            "plates": format_count(calibration.plate_count, "plate"),
            "objects": "objects' usual sizes",
        }
        lines.append(f"Scale from {sources[calibration.scale_source]}")
    return "\n".join(lines)


def describe_table_size(table_fit: TableFit) -> str:
    """The table's size. A side is given only if both its ends are seen."""
    table_shape = table_fit.table_shape
    length = CENTIMETRES_PER_METRE * table_shape.length
    width = CENTIMETRES_PER_METRE * table_shape.width
    has_length = all(table_fit.is_side_seen[:2])
    has_width = all(table_fit.is_side_seen[2:])
    low, high = table_fit.size_range - 1
    interval = f" ({low:+.0%} to {high:+.0%})" if high - low > MIN_SHOWN_UNCERTAINTY else ""
    if table_shape.round and length == width:
        return f"Table: {width:.0f} cm across{interval}"
    if has_length and has_width:
        return f"Table: {length:.0f} by {width:.0f} cm{interval}"
    if has_length or has_width:
        across = length if has_length else width
        return f"Table: {across:.0f} cm from edge to edge{interval}; its other size is not in view"
    return "Table: its size is not in view"


def format_distance(table_fit: TableFit | None, endpoints: Floats) -> str:
    """The distance on the table between (2, 2) endpoints in pixels, as text for the ruler."""
    if not (table_fit and table_fit.is_metric):
        return "no scale yet"
    table_points = back_project(table_fit.calibration.homography, endpoints)
    centimetres = CENTIMETRES_PER_METRE * np.linalg.norm(np.diff(table_points, axis=0))
    if np.isnan(centimetres):
        return "beyond the horizon"
    text = f"{centimetres:.1f} cm"
    low, high = centimetres * table_fit.length_range(endpoints)
    if high - low > MIN_SHOWN_UNCERTAINTY * centimetres:
        text += f" ({low:.0f} to {high:.0f})"
    return text


def _describe_camera(table_fit: TableFit) -> str:
    calibration = table_fit.calibration
    parts = []
    if table_fit.is_metric:
        parts.append(f"{CENTIMETRES_PER_METRE * calibration.camera.position[2]:.0f} cm up")
    parts.append(f"{np.degrees(calibration.camera.pitch):.0f}° down")
    parts.append(f"focal {calibration.focal:.0f} px")
    return f"Camera: {', '.join(parts)}"
