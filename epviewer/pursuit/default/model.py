"""A model of the default recipe, as its `model.json` holds it."""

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
    """The priors and all that is fitted. The detectors are used as they are, so this is all."""

    format: Literal[1]
    recipe: Literal["default"]
    priors: PriorParameters
    # Logistic weights from raw detections to sightings: by category, and then for the table.
    calibrations: tuple[tuple[float, ...], ...]
    category_models: tuple[CategoryModel, ...]
    # Logistic weights from an object's posterior to its detection's score, by category.
    score_weights: tuple[tuple[float, ...], ...]

    def __post_init__(self) -> None:
        count = len(self.priors.categories)
        if not (
            len(self.category_models) == count
            and _has_shape(self.calibrations, count + 1, len(CALIBRATION_FEATURES))
            and _has_shape(self.score_weights, count, len(SCORE_FEATURES))
        ):
            raise ValueError(f"the answer model is not for {count} categories")

    @classmethod
    def create(
        cls,
        *,
        priors: PriorParameters,
        calibrations: tuple[tuple[float, ...], ...],
        category_models: tuple[CategoryModel, ...],
        score_weights: tuple[tuple[float, ...], ...],
    ) -> "DefaultModel":
        """A model in the current format."""
        return cls(
            format=1,
            recipe="default",
            priors=priors,
            calibrations=calibrations,
            category_models=category_models,
            score_weights=score_weights,
        )


def _has_shape(rows: tuple[tuple[float, ...], ...], row_count: int, column_count: int) -> bool:
    return len(rows) == row_count and all(len(row) == column_count for row in rows)
