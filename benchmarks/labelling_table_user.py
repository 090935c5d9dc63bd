"""The careful user's work on a photo's table: its top, and its homography."""

import numpy as np
import shapely
from labelling_hands import Hands
from labelling_user import area_of_mask, drag_box, polygon_actions, trace

from epviewer.workspace.label import table_plane

READY_TOP = 0.85  # overlap with the true top
READY_SHAPE = 0.1  # error of the homography's proportions, within which it is called reliable
EDGE_TOLERANCE = 0.01  # of the photo's width, by which the top's hull is straightened
MIN_EDGE = 0.12  # the same, of the shortest edge that is marked
BORDER = 0.03  # the same: an edge this near the photo's border is no edge of the table
MAX_EDGES = 4
RECTANGLE_ACTIONS = 5  # four corners, and the box that says they are not the table's


class TableChecker:
    """`errors` is the table scorer's function, with the truth of this photo filled in."""

    def __init__(self, hands: Hands, top_mask, errors, rng) -> None:
        self.hands = hands
        self.hull = area_of_mask(top_mask).convex_hull
        self.errors = errors
        self.rng = rng
        self.outcomes = []
        self.polygon_surplus = 0

    def run(self) -> None:
        self.outcomes.append(f"top: {self._mend_top()}")
        for shape in self._tops()[1:]:
            self.hands.remove(shape)
        self.outcomes.append(f"homography: {self._mend_homography()}")

    def _tops(self):
        shapes = self.hands.editor.photo_labels.shapes
        return sorted((s for s in shapes if s.label == "table"), key=lambda s: -self._overlap(s))

    def _overlap(self, shape) -> float:
        return self.errors({"table": shape.outlines[0].tolist()})["top"]

    def _is_top_ready(self) -> bool:
        """A new outline that was taken for something else is relabelled first."""
        for shape in self.hands.editor.selected_shapes:
            self.hands.relabel(shape, "table")
        return any(self._overlap(shape) >= READY_TOP for shape in self._tops())

    def _mend_top(self) -> str:
        if self._is_top_ready():
            return "ready"
        drag_box(self.hands, self.rng, "top", np.array(self.hull.bounds))
        if self._is_top_ready():
            return "box"
        trace(self.hands, self.rng, "top", self.hull)
        self.polygon_surplus += polygon_actions(self.hull, READY_TOP) - 1
        return "trace" if self._is_top_ready() else "given up"

    def _is_homography_ready(self) -> bool:
        fit = self.hands.session.plane_estimator.fit
        if not (fit and fit.plane and self.hands.editor.photo_labels.plane):
            return False
        return self.errors({"homography": fit.plane.homography})["shape"] <= READY_SHAPE

    def _mend_homography(self) -> str:
        hands = self.hands
        if self._is_homography_ready():
            return "ready"
        hands.key("homography", lambda: hands.tools.activate(hands.tools.corners))
        hands.counts["homography"] += 1  # Esc, to go on checking
        if not hands.editor.photo_labels.plane:
            hands.key("homography", lambda: table_plane.work_out_plane(hands.editor))
            if self._is_homography_ready():
                return "worked out"
        for edge in self._edges_in_view():
            # Its ends are left free, since a press there would take hold of a corner.
            hands.drag("homography", edge[0] + np.outer([0.15, 0.85], edge[1] - edge[0]))
            if self._is_homography_ready():
                return "edges"
        hands.counts["homography"] += RECTANGLE_ACTIONS
        return "given up"

    def _edges_in_view(self):
        frame = self.hands.editor.loaded_photo.photo.frame
        ring = shapely.get_coordinates(self.hull.simplify(EDGE_TOLERANCE * frame.width))
        inner = shapely.box(0, 0, frame.width, frame.height).buffer(-BORDER * frame.width)
        edges = [
            edge
            for edge in shapely.linestrings(np.stack([ring[:-1], ring[1:]], axis=1))
            if edge.length >= MIN_EDGE * frame.width and inner.contains(edge.centroid)
        ]
        edges.sort(key=lambda edge: -edge.length)
        return [shapely.get_coordinates(edge) for edge in edges[:MAX_EDGES]]
