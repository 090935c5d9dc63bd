"""A number for each annocell, as colours over the photo."""

from functools import lru_cache

import cv2
import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Bools, Floats, Pixels
from epviewer.geometry.frame import Frame
from epviewer.records.steps import Step
from epviewer.ui.painting import primitives
from epviewer.ui.painting.plots import round_up_axis_limit
from epviewer.workspace.pursue.snapshot import HeatmapQuantity, StepSnapshot

GRID_SIDE = 64  # points across the unit square: two to the finest annocells' stride
SMOOTHING = 2  # pixels of the smooth heatmap to a point of the grid
COMBINED_LEVELS = (2, 3)
MIN_TOP_BITS = 0.5  # of the information's colour ramp, so that a finished run does not look hot

_COORDINATES = (np.arange(GRID_SIDE) + 0.5) / GRID_SIDE
_POINTS = np.stack(np.meshgrid(_COORDINATES, _COORDINATES), axis=-1)
_NEAREST_CELLS = [annocells.nearest_cells(_POINTS, level) for level in range(annocells.LEVEL_COUNT)]


def _covering_cells(level: int) -> Floats:
    """1 where a cell of this level covers a point of a grid half as fine: (points, its cells)."""
    points_as_boxes = np.tile(_POINTS[::2, ::2], 2).reshape(-1, 1, 4)
    covers = boxes.contains(annocells.BOXES[level == annocells.LEVELS], points_as_boxes)
    return np.asarray(covers, np.float32)


def _colour_ramp() -> Pixels:
    """256 premultiplied RGBA colours. The lowest are clear, so that the photo comes through."""
    values = np.linspace(0, 1, 256)[:, None]
    grey = np.uint8(50 + 205 * values)
    colours = cv2.applyColorMap(grey, cv2.COLORMAP_INFERNO)[:, 0, ::-1]  # type: ignore[call-overload]
    opacities = np.minimum(values / 0.5, 1)
    return np.asarray(np.hstack([colours * opacities, 255 * opacities]), np.uint8)


_COVERING_CELLS = {level: _covering_cells(level) for level in COMBINED_LEVELS}
COLOUR_RAMP = _colour_ramp()


def cell_values(step: Step, quantity: HeatmapQuantity | int) -> Floats | None:
    """The quantity for each annocell, or None if the step does not record it.

    An integer stands for the probability that an annocell contains an object of that category.
    """
    if quantity is HeatmapQuantity.INFORMATION:
        return step.diagnostics.information if step.diagnostics else None
    if not step.belief:
        return None
    if quantity is HeatmapQuantity.ENTROPY:
        return step.belief.entropies
    return step.belief.chances[:, quantity]


def rasterise_cell_values(values: Floats, level: int | None, askable: Bools) -> Floats:
    """A grid over the unit square, in which each point has the value of a level's nearest annocell.

    With no level, the grid is half as fine, and each point has the mean of those askable annocells
    that cover it. Each of the `COMBINED_LEVELS` counts the same: towards an edge the cells of one
    thin out sooner than the other's, which would show as stripes.
    """
    if level is not None:
        return np.asarray(values[_NEAREST_CELLS[level]])
    terms = np.array([values * askable, askable], np.float32)
    means = []
    for combined_level, covering_cells in _COVERING_CELLS.items():
        of_level = terms[:, combined_level == annocells.LEVELS]
        sums, counts = np.einsum("pc,kc->kp", covering_cells, of_level)
        means.append(sums / np.maximum(counts, 1))
    return np.asarray(np.mean(means, axis=0)).reshape(GRID_SIDE // 2, -1)


class Heatmap:
    """The heatmap that a snapshot's display options ask for. `grid` is None if it has none."""

    def __init__(self, snapshot: StepSnapshot) -> None:
        self._options = snapshot.display_options
        self._frame = snapshot.frame
        self._quantity = snapshot.quantity
        self.grid = self._grid_of(snapshot.step)
        self.title = ""
        self.max_value = 1.0  # at the top of the colour ramp
        quantity = self._quantity
        if isinstance(quantity, int):
            self.title = f"chance of {snapshot.category_names[quantity]}:"
        elif self.grid is not None and quantity is HeatmapQuantity.ENTROPY:
            self.title = "entropy in bits:"
            # The first answers set the scale, so that the colours fade as a run learns.
            first_answers = snapshot.steps[min(1, len(snapshot.steps) - 1)]
            first_grid = self._grid_of(first_answers)
            reference = self.grid if first_grid is None else first_grid
            self.max_value = round_up_axis_limit(float(reference.max()))
        elif self.grid is not None:
            self.title = "bits expected:"
            # Information soon falls to a small part of what it was, so it is scaled step by step.
            self.max_value = round_up_axis_limit(max(float(self.grid.max()), MIN_TOP_BITS))

    @property
    def colours(self) -> Pixels | None:
        """An image of the unit square, for `primitives.draw_rgba`. One level is shown in blocks."""
        if self.grid is None:
            return None
        if self._options.level is None:
            side = GRID_SIDE * SMOOTHING
            enlarged = cv2.resize(self.grid, (side, side), interpolation=cv2.INTER_CUBIC)
        else:
            enlarged = self.grid.repeat(SMOOTHING * 2, axis=0).repeat(SMOOTHING * 2, axis=1)
        ramp_indices = (np.clip(enlarged / self.max_value, 0, 1) * 255).astype(np.uint8)
        return np.asarray(COLOUR_RAMP.take(ramp_indices, axis=0))

    @property
    def legend_entries(self) -> list[primitives.LegendEntry]:
        if self.grid is None:
            return []
        return [
            primitives.LegendEntry(f"{self.title} 0"),
            primitives.LegendEntry(f"{self.max_value:g}", colour_ramp=COLOUR_RAMP[None]),
        ]

    def _grid_of(self, step: Step) -> Floats | None:
        return _cached_grid(step, self._quantity, self._options.level, self._frame)


@lru_cache(4)
def _cached_grid(
    step: Step, quantity: HeatmapQuantity | int, level: int | None, frame: Frame
) -> Floats | None:
    values = cell_values(step, quantity)
    if values is None:
        return None
    return rasterise_cell_values(values, level, annocells.overlaps_photo(frame))
