"""Making a fitted model serve other networks and further categories, with no training."""

from collections.abc import Sequence
from dataclasses import astuple, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.geometry.arrays import Bools
from epviewer.inference.sightings.answer_model import CategoryModel, EmissionModel
from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.default.model import DefaultModel
from epviewer.records.network_choice import NetworkChoice
from epviewer.util.errors import UserError
from epviewer.util.text import format_list

UNKNOWN_LOG_BOX_SPREAD = 1.0  # of the size and proportions of an added category's boxes
NEVER_SIGHTED = -8.0  # log odds
NO_CALIBRATION_NOTE = (
    "no calibration is fitted for {names}, so the networks' own scores are used; "
    "epviewer train fits one"
)


def choose_networks(
    model: DefaultModel, chosen: Sequence[NetworkChoice], folder: Path
) -> list[NetworkChoice]:
    """The networks to run: those that the user chose, or else the model's. The model's come first.

    A model may be anybody's, so a function that it names is run only if the user names it too.
    """
    if chosen:
        ranks = {name: rank for rank, name in enumerate(model.networks)}
        return sorted(chosen, key=lambda choice: ranks.get(choice.name, len(ranks)))
    own = [NetworkChoice(name) for name in model.networks]
    if functions := [choice.name for choice in own if choice.is_code]:
        raise UserError(
            f"{folder}: this model was fitted to {format_list(functions)}, and a model never runs "
            f"code by itself; if you trust it, choose as the networks {format_list(model.networks)}"
        )
    return own


def adapt_model(
    fitted: DefaultModel, priors: PriorParameters, networks: Sequence[str], can_name: Bools
) -> tuple[DefaultModel, list[str]]:
    """The model for these priors and networks, and notes for the user on what is not fitted.

    The priors begin with the fitted categories. `can_name` is `DetectorEnsemble.can_name`.
    """
    fitted_count = len(fitted.category_models)
    added_names = priors.category_names[fitted_count:]
    is_blind = ~np.asarray(can_name.any(axis=0))
    check_can_find(added_names, priors, can_name)

    calibrated_count = len(fitted.networks)
    if tuple(networks[:calibrated_count]) == fitted.networks:
        calibrations = _extend_calibrations(fitted, can_name[:calibrated_count])
        uncalibrated = networks[calibrated_count:]
    else:
        calibrations = ((),) * len(priors.vocabulary)
        uncalibrated = networks

    category_models = fitted.category_models + (_typical_model(fitted),) * len(added_names)
    typical_weights = _mean(fitted.score_weights)
    model = replace(
        fitted,
        priors=priors,
        calibrations=calibrations,
        category_models=tuple(
            _never_sighted(model) if is_blind[category] else model
            for category, model in enumerate(category_models)
        ),
        score_weights=fitted.score_weights + (typical_weights,) * len(added_names),
    )

    notes = []
    if uncalibrated:
        notes.append(NO_CALIBRATION_NOTE.format(names=format_list(uncalibrated)))
    names = [*priors.category_names, "table"]
    lacks_calibration = np.array([not weights for weights in calibrations]) & ~is_blind
    if lacks_calibration.any() and not uncalibrated:
        unfitted = format_list(list(compress(names, lacks_calibration)))
        notes.append(NO_CALIBRATION_NOTE.format(names=unfitted))
    if blind_names := list(compress(names, is_blind)):
        notes.append(f"none of the networks knows {format_list(blind_names, 'or')}")
    return model, notes


def check_can_find(names: Sequence[str], priors: PriorParameters, can_name: Bools) -> None:
    """Raise UserError if one of these categories of the priors is known to no network."""
    known_names = list(compress(priors.category_names, np.asarray(can_name.any(axis=0))))
    blind_names = set(priors.category_names) - set(known_names)
    if unknown := [name for name in names if name in blind_names]:
        raise UserError(
            f"none of the networks knows {format_list(unknown, 'or')}; "
            "add one of open vocabulary, such as owl"
        )


def _extend_calibrations(fitted: DefaultModel, can_name: Bools) -> tuple[tuple[float, ...], ...]:
    """An added category gets the mean calibration of those that the same networks can name."""
    *by_category, of_table = fitted.calibrations
    added = []
    for named_by in can_name.T[len(by_category) : -1]:
        alike = [
            weights
            for category, weights in enumerate(by_category)
            if weights and np.array_equal(can_name[:, category], named_by)
        ]
        added.append(_mean(alike) if alike else ())
    return (*by_category, *added, of_table)


def _typical_model(fitted: DefaultModel) -> CategoryModel:
    """The mean of the fitted categories, with wider spreads of size and proportions."""
    models = fitted.category_models
    by_field = zip(*(astuple(model.emission) for model in models), strict=True)
    mean_log_size, _ = _mean([model.log_size for model in models])
    return CategoryModel(
        emission=EmissionModel(*map(_mean, by_field)),
        box_error_weights=_mean([model.box_error_weights for model in models]),
        objects_per_photo=min(model.objects_per_photo for model in models),
        log_size=(mean_log_size, UNKNOWN_LOG_BOX_SPREAD),
        log_aspect=(0, UNKNOWN_LOG_BOX_SPREAD),
    )


def _never_sighted(model: CategoryModel) -> CategoryModel:
    """For a category that no network knows. Its belief stays the prior, and draws no question."""
    log_odds: Any = (NEVER_SIGHTED,) * len(model.emission.sighting_log_odds)
    emission = replace(model.emission, sighting_log_odds=log_odds, sighting_slope=0)
    return replace(model, emission=emission)


def _mean(values: Sequence[Any]) -> Any:
    """The mean of numbers, or of tuples of them."""
    mean = np.mean(values, axis=0).tolist()
    return tuple(mean) if isinstance(mean, list) else mean
