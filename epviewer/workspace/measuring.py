"""The homography of the photo in hand, worked out in the background whenever its marks change."""

from dataclasses import replace
from typing import Any

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import on_plane
from epviewer.priors.tabletop import Tabletop, doubt_about
from epviewer.scene.labels import Plane
from epviewer.scene.words import counted
from epviewer.store.edits import Change
from epviewer.workspace.bench import Workbench
from epviewer.workspace.jobs import Jobs
from epviewer.workspace.marks import Marked, marks_of


def marked(bench: Workbench) -> Marked | None:
    plane, picture = bench.sheet.plane, bench.picture
    if not (plane and picture and bench.editable):
        return None
    return marks_of(plane, bench.sheet.shapes, bench.labels, picture.entry)


def marked_for_pursuit(bench: Workbench) -> Marked | None:
    return marked(bench) if bench.sheet.plane and bench.sheet.plane.for_pursuit else None


def set_plane(bench: Workbench, title: str, **fields: Any) -> None:
    before = bench.sheet.plane
    bench.commit(title, [Change(before, replace(before or Plane(bench.name or ""), **fields))])


def set_for_pursuit(bench: Workbench, used: bool) -> None:
    set_plane(bench, f"{'Use' if used else 'Leave out'} the homography", for_pursuit=used)


def distance_in_words(top: Tabletop | None, ends: Floats) -> str:
    if not (top and top.calibration.scale):
        return "no scale yet"
    found = top.calibration
    centimetres = 100 * np.linalg.norm(np.diff(on_plane(found.homography, ends), axis=0))
    if np.isnan(centimetres):
        return "beyond the horizon"
    low, high = centimetres * found.doubt_along(ends)
    doubt = f" ({low:.0f} to {high:.0f})" if high - low > 0.1 * centimetres else ""
    return f"{centimetres:.1f} cm{doubt}"


def clear_plane(bench: Workbench) -> None:
    bench.commit("Remove the homography", [Change(bench.sheet.plane, None)])


class Measuring:
    def __init__(self, bench: Workbench) -> None:
        self.top: Tabletop | None = None  # while a new one is worked out, the one before
        self.problem: str | None = None
        self.jobs = Jobs(bench.post, bench.changed, bench.fail)
        self._bench = bench
        self._marked: Marked | None = None

    @property
    def doubt(self) -> str | None:
        """What the user should supply or correct."""
        if not (self.top and self._marked):
            return self.problem
        top, plane = self.top, self._marked.plane
        if doubt := doubt_about(top.calibration, plane.length, plane.width):
            return doubt
        if not top.edges_known:
            return "label the table with a polygon or an ellipse, to give it its edges"
        if top.misleading:
            return (
                "the plates leave the table's size open, so pursuits do not use it; "
                "label more plates, far apart, or mark the four corners of a rectangle"
            )
        if top.vague:
            return "the table's size is little more than a guess; give a size or a distance"
        return None if top.known_table else "no table has this size; are the sizes in centimetres?"

    @property
    def summary(self) -> str:
        if not self.top:
            return ""
        top, found, lines = self.top.top, self.top.calibration, []
        if found.scale and self.top.edges_known:
            sides = " by ".join(f"{100 * s:.0f}" for s in (top.length, top.width)[top.round :])
            low, high = self.top.size_range - 1
            doubt = f" ({low:+.0%} to {high:+.0%})" * bool(high - low > 0.1)
            lines.append(f"Table: {sides} cm{' across' * top.round}{doubt}")
        if found.size and found.aspect_range:
            low, high = found.aspect_range
            reach = f" (95%: {low:.2f} to {high:.2f})" * (high > low)
            lines.append(f"Proportions: {found.size[0] / found.size[1]:.2f}{reach}")
        height = f"{100 * found.camera.position[2]:.0f} cm up, " * bool(found.scale)
        pitch = f"{np.degrees(found.camera.pitch):.0f}° down"
        lines.append(f"Camera: {height}{pitch}, focal {found.focal:.0f} px")
        if found.scale:
            plates = counted(self.top.plates, "plate")
            sources = {"sizes": "the typed size", "distance": "the ruler's line", "plates": plates}
            lines.append(f"Scale from {sources[found.scale]}")
        return "\n".join(lines)

    def follow(self) -> None:
        """Call this when the workbench has changed."""
        now, before = marked(self._bench), self._marked
        if now != before:
            self._marked = now
            self.jobs.forget()
            if not (now and before and now.plane.photo == before.plane.photo):
                self.top = self.problem = None
            if now:
                self.jobs.submit(lambda _: now.solved(), self._arrived)

    def _arrived(self, result: Tabletop | str) -> None:
        self.top, self.problem = (None, result) if isinstance(result, str) else (result, None)
        self._bench.changed()
