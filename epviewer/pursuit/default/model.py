"""A model of the default recipe. The detectors are used as they are, so this is all of it."""

from dataclasses import dataclass
from typing import Literal

from epviewer.inference.sightings.answer_model import Kind
from epviewer.inference.sightings.candidates import FEATURES
from epviewer.inference.sightings.scoring import SCORE_FEATURES
from epviewer.priors.parameters import PriorParameters
from epviewer.scene.stored_names import stored_as


@stored_as(
    "SightingModel",
    format="format",
    recipe="recipe",
    priors="priors",
    calibrations="calibrations",
    kinds="kinds",
    scoring="scoring",
)
@dataclass(frozen=True)
class SightingModel:
    format: Literal[1]
    recipe: Literal["default"]
    priors: PriorParameters
    calibrations: tuple[tuple[float, ...], ...]  # by category, and then for the table
    kinds: tuple[Kind, ...]
    scoring: tuple[tuple[float, ...], ...]  # by category

    def __post_init__(self) -> None:
        count = len(self.priors.categories)
        lengths = [len(self.kinds), *map(len, self.calibrations), *map(len, self.scoring)]
        if lengths != [count, *[len(FEATURES)] * (count + 1), *[len(SCORE_FEATURES)] * count]:
            raise ValueError(f"the answer model is not for {count} categories")
