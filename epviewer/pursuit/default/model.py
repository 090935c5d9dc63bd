"""A model of the default recipe. The detectors are used as they are, so this is all of it."""

from dataclasses import dataclass
from typing import Literal

from epviewer.inference.sightings.answer_model import CategoryModel
from epviewer.inference.sightings.candidates import CALIBRATION_FEATURES
from epviewer.inference.sightings.scoring import SCORE_FEATURES
from epviewer.priors.parameters import PriorParameters
from epviewer.util.stored_names import stored_as


@stored_as(
    "SightingModel",
    format="format",
    recipe="recipe",
    priors="priors",
    calibrations="calibrations",
    category_models="kinds",
    score_weights="scoring",
)
@dataclass(frozen=True)
class DefaultModel:
    format: Literal[1]
    recipe: Literal["default"]
    priors: PriorParameters
    calibrations: tuple[tuple[float, ...], ...]  # by category, and then for the table
    category_models: tuple[CategoryModel, ...]
    score_weights: tuple[tuple[float, ...], ...]  # by category

    def __post_init__(self) -> None:
        count = len(self.priors.categories)
        lengths = [
            len(self.category_models),
            *map(len, self.calibrations),
            *map(len, self.score_weights),
        ]
        if lengths != [
            count,
            *[len(CALIBRATION_FEATURES)] * (count + 1),
            *[len(SCORE_FEATURES)] * count,
        ]:
            raise ValueError(f"the answer model is not for {count} categories")
