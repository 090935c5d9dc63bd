"""A number for each annocell, as colours over the photo."""

from functools import lru_cache

import cv2
import numpy as np

from epviewer.geometry import annocells, boxes
from epviewer.geometry.arrays import Bools, Floats, Pixels
from epviewer.geometry.frame import Frame
from epviewer.pursuit.narration import chances
from epviewer.scene.steps import Step
from epviewer.ui import ink
from epviewer.ui.plots import round_up
from epviewer.workspace.still import Quantity, Still

SIDE = 64  # places across the unit square: two to the finest annocells' stride
SMOOTHING = 2
_STEPS = (np.arange(SIDE) + 0.5) / SIDE
_PLACES = np.stack(np.meshgrid(_STEPS, _STEPS), axis=-1)
_NEAREST = [annocells.nearest(_PLACES, level) for level in range(annocells.LEVEL_COUNT)]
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


RAMP = _ramp()


def spread(values: Floats, level: int | None, askable: Bools) -> Floats:
    """At each place, the value of the nearest annocell of a level.

    With no level, the mean of those of the two finer levels that cover it.
    """
    if level is not None:
        return np.asarray(values[_NEAREST[level]])
    both = np.einsum("pc,kc->kp", _COVERING, np.array([values * askable, askable], np.float32))
    return np.asarray(both[0] / np.maximum(both[1], 1)).reshape(SIDE // 2, -1)


def values_of(step: Step, quantity: Quantity | int) -> Floats | None:
    if quantity is Quantity.INFORMATION:
        return step.insight.information if step.insight else None
    if not step.belief:
        return None
    return (
        step.belief.entropies if quantity is Quantity.ENTROPY else chances(step.belief)[:, quantity]
    )


class Map:
    def __init__(self, still: Still) -> None:
        self._look, self._frame = still.look, still.frame
        quantity = self._look.quantity
        self.places = self._places(still.step)
        self.title, self.top = "", 1.0
        if isinstance(quantity, int):
            self.title = f"chance of {still.names[quantity]}:"
        elif self.places is not None:
            # The first answers set the scale, so that the colours fade as a run learns. Information
            # soon falls to a small part of that, so it is scaled step by step.
            first = self._places(still.steps[:2][-1]) if quantity is Quantity.ENTROPY else None
            self.title = "entropy in bits:" if quantity is Quantity.ENTROPY else "bits expected:"
            self.top = round_up(float((self.places if first is None else first).max()))

    @property
    def colours(self) -> Pixels | None:
        if self.places is None:
            return None
        if self._look.level is None:
            fine = cv2.resize(self.places, (SIDE * SMOOTHING,) * 2, interpolation=cv2.INTER_CUBIC)
        else:
            fine = self.places.repeat(SMOOTHING * 2, 0).repeat(SMOOTHING * 2, 1)
        return np.asarray(
            RAMP.take((np.clip(fine / self.top, 0, 1) * 255).astype(np.uint8), axis=0)
        )

    @property
    def keys(self) -> list[ink.Key]:
        if self.places is None:
            return []
        return [ink.Key(f"{self.title} 0"), ink.Key(f"{self.top:g}", ramp=RAMP[None])]

    def _places(self, step: Step) -> Floats | None:
        return _spread_out(step, self._look.quantity, self._look.level, self._frame)


@lru_cache(4)
def _spread_out(
    step: Step, quantity: Quantity | int, level: int | None, frame: Frame
) -> Floats | None:
    values = values_of(step, quantity)
    return None if values is None else spread(values, level, annocells.askable(frame))
