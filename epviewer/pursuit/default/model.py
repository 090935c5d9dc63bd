"""A model of the default recipe, as its `model.json` holds it."""

from dataclasses import dataclass
from typing import Literal

from epviewer.inference.scene.presence import SCORE_FEATURES
from epviewer.inference.sightings.answer_model import CategoryModel
from epviewer.inference.sightings.candidates import calibration_features
from epviewer.priors.parameters import PriorParameters
from epviewer.records.network_choice import DEFAULT_NETWORKS
from epviewer.util.stored_names import stored_as


@stored_as(
    "SightingModel",
    format="format",
    recipe="recipe",
    priors="priors",
    calibrations="calibrations",
    category_models="kinds",
    score_weights="scoring",
    networks="networks",
)
@dataclass(frozen=True)
class DefaultModel:
    """The priors and all that is fitted. The detectors are used as they are, so this is all."""

    format: Literal[1, 2]
    recipe: Literal["default"]
    priors: PriorParameters
    # Logistic weights from raw detections to sightings: by category, and then for the table.
    # An empty row has none: the networks' own scores serve.
    calibrations: tuple[tuple[float, ...], ...]
    category_models: tuple[CategoryModel, ...]
    # Logistic weights from an object's posterior to its detection's score, by category.
    score_weights: tuple[tuple[float, ...], ...]
    # The names of the networks that were calibrated. Format 1 has no such field.
    networks: tuple[str, ...] = DEFAULT_NETWORKS

    def __post_init__(self) -> None:
        count = len(self.priors.categories)
        feature_count = len(calibration_features(len(self.networks)))
        if not (
            self.networks
            and len(self.category_models) == count
            and _has_shape(self.calibrations, count + 1, {0, feature_count})
            and _has_shape(self.score_weights, count, {len(SCORE_FEATURES)})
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
        networks: tuple[str, ...],
    ) -> "DefaultModel":
        """A model in the current format."""
        return cls(
            format=2,
            recipe="default",
            priors=priors,
            calibrations=calibrations,
            category_models=category_models,
            score_weights=score_weights,
            networks=networks,
        )


def _has_shape(rows: tuple[tuple[float, ...], ...], row_count: int, lengths: set[int]) -> bool:
    return len(rows) == row_count and all(len(row) in lengths for row in rows)
