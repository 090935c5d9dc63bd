"""A number for each annocell, as colours over the photo."""

from functools import lru_cache

import cv2
import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Bools, Floats, Pixels
from epviewer.geometry.frame import Frame
from epviewer.pursuit.narration import annobit_probabilities
from epviewer.records.steps import Step
from epviewer.ui.painting import primitives
from epviewer.ui.painting.plots import round_up_axis_limit
from epviewer.workspace.pursue.snapshot import HeatmapQuantity, StepSnapshot

GRID_SIDE = 64  # places across the unit square: two to the finest annocells' stride
SMOOTHING = 2
_STEPS = (np.arange(GRID_SIDE) + 0.5) / GRID_SIDE
_PLACES = np.stack(np.meshgrid(_STEPS, _STEPS), axis=-1)
_NEAREST = [annocells.nearest_cells(_PLACES, level) for level in range(annocells.LEVEL_COUNT)]
_COARSE_PLACES = np.tile(_PLACES[::2, ::2], 2).reshape(-1, 1, 4)
_COVERING = (boxes.contains(annocells.BOXES, _COARSE_PLACES) & (annocells.LEVELS > 1)).astype(
    np.float32
)


def _ramp() -> Pixels:
    """Clear where there is nothing to show, so that the photo comes through."""
    levels = np.linspace(0, 1, 256)[:, None]
    grey = np.uint8(50 + 205 * levels)
    colours = cv2.applyColorMap(grey, cv2.COLORMAP_INFERNO)[:, 0, ::-1]  # type: ignore[call-overload]
    opacities = np.minimum(levels / 0.5, 1)
    return np.asarray(np.hstack([colours * opacities, 255 * opacities]), np.uint8)


COLOUR_RAMP = _ramp()


def rasterise_cell_values(values: Floats, level: int | None, askable: Bools) -> Floats:
    """At each place, the value of the nearest annocell of a level.

    With no level, the mean of those of the two finer levels that cover it.
    """
    if level is not None:
        return np.asarray(values[_NEAREST[level]])
    both = np.einsum("pc,kc->kp", _COVERING, np.array([values * askable, askable], np.float32))
    return np.asarray(both[0] / np.maximum(both[1], 1)).reshape(GRID_SIDE // 2, -1)


def cell_values(step: Step, quantity: HeatmapQuantity | int) -> Floats | None:
    if quantity is HeatmapQuantity.INFORMATION:
        return step.diagnostics.information if step.diagnostics else None
    if not step.belief:
        return None
    return (
        step.belief.entropies
        if quantity is HeatmapQuantity.ENTROPY
        else annobit_probabilities(step.belief)[:, quantity]
    )


class Heatmap:
    def __init__(self, still: StepSnapshot) -> None:
        self._look = still.display_options
        self._frame = still.frame
        quantity = self._look.quantity
        self.grid = self._places(still.step)
        self.title = ""
        self.max_value = 1.0
        if isinstance(quantity, int):
            self.title = f"chance of {still.category_names[quantity]}:"
        elif self.grid is not None:
            # The first answers set the scale, so that the colours fade as a run learns. Information
            # soon falls to a small part of that, so it is scaled step by step.
            first = (
                self._places(still.steps[:2][-1]) if quantity is HeatmapQuantity.ENTROPY else None
            )
            self.title = (
                "entropy in bits:" if quantity is HeatmapQuantity.ENTROPY else "bits expected:"
            )
            self.max_value = round_up_axis_limit(
                float((self.grid if first is None else first).max())
            )

    @property
    def colours(self) -> Pixels | None:
        if self.grid is None:
            return None
        if self._look.level is None:
            fine = cv2.resize(
                self.grid, (GRID_SIDE * SMOOTHING,) * 2, interpolation=cv2.INTER_CUBIC
            )
        else:
            fine = self.grid.repeat(SMOOTHING * 2, 0).repeat(SMOOTHING * 2, 1)
        return np.asarray(
            COLOUR_RAMP.take((np.clip(fine / self.max_value, 0, 1) * 255).astype(np.uint8), axis=0)
        )

    @property
    def legend_entries(self) -> list[primitives.LegendEntry]:
        if self.grid is None:
            return []
        return [
            primitives.LegendEntry(f"{self.title} 0"),
            primitives.LegendEntry(f"{self.max_value:g}", colour_ramp=COLOUR_RAMP[None]),
        ]

    def _places(self, step: Step) -> Floats | None:
        return _spread_out(step, self._look.quantity, self._look.level, self._frame)


@lru_cache(4)
def _spread_out(
    step: Step, quantity: HeatmapQuantity | int, level: int | None, frame: Frame
) -> Floats | None:
    values = cell_values(step, quantity)
    return (
        None
        if values is None
        else rasterise_cell_values(values, level, annocells.overlaps_photo(frame))
    )
