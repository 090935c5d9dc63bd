"""What a training starts from: its priors, and the model that gives whatever it does not fit."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from epviewer.priors.added_categories import add_categories
from epviewer.priors.editing import add_missing_roots, apply_category_edits, category_entries
from epviewer.priors.parameters import PriorParameters, default_priors
from epviewer.pursuit.model_folder import read_model_recipe, resolve_model_folder
from epviewer.pursuit.model_networks import read_model_networks
from epviewer.pursuit.model_priors import read_model_priors
from epviewer.pursuit.recipe_spec import TrainingStage
from epviewer.records.network_choice import NetworkChoice
from epviewer.training.provenance import read_training_photos
from epviewer.training.request import TrainRequest
from epviewer.util.errors import UserError
from epviewer.util.text import format_count, format_list


def find_base_model(request: TrainRequest) -> Path | None:
    """The model that was named, or else the one in the output folder. None for the shipped one."""
    if request.base_model:
        return request.base_model
    try:
        read_model_recipe(resolve_model_folder(request.output_folder))
    except UserError:  # there is no model.json, or it is another program's
        return None
    return request.output_folder


def avoid_held_out_photos(
    request: TrainRequest, held_out_hashes: frozenset[str], on_message: Callable[[str], None]
) -> TrainRequest:
    """The request, but from the shipped model if its base was fitted on photos now held out.

    What the new model kept of that base would bar those photos from being scored. That cannot be
    helped unless every stage is fitted.
    """
    base = request.base_model
    shipped = resolve_model_folder(None, request.recipe)
    if base is None or base == shipped:
        return request
    seen_count = len(held_out_hashes.intersection(read_training_photos(base).hashes))
    if not seen_count:
        return request
    fault = f"the model before was fitted on {format_count(seen_count, 'photo')} now held out"
    if not request.has_all_stages:
        on_message(
            f"{fault}, and the new one keeps parts of it; to be rid of them, fit every stage"
        )
        return request

    networks = request.networks
    if not networks and request.recipe.spec.has_sightings:
        networks = tuple(NetworkChoice(name) for name in read_model_networks(base))
        if any(choice.is_code for choice in networks):
            return request  # which the trainer refuses, since only the user may name code
    on_message(f"{fault}, so nothing of it is kept")
    priors = request.priors or read_model_priors(base)
    return replace(request, base_model=shipped, priors=priors, networks=networks)


def resolve_starting_point(request: TrainRequest) -> tuple[PriorParameters, Path | None]:
    """The priors to start from, and the base model's folder, which is None for a fresh model."""
    recipe = request.recipe
    if unknown_stages := sorted(request.only_stages - set(recipe.spec.stages)):
        raise UserError(f"the {recipe} recipe has no stage {format_list(unknown_stages, 'or')}")
    if not request.only_stages:
        priors = request.priors or default_priors()
        return _fresh_priors(priors, request), None

    base = resolve_model_folder(find_base_model(request), recipe)
    base_recipe = read_model_recipe(base)
    if base_recipe is not recipe:
        raise UserError(f"{base}: this model is for the {base_recipe} recipe, not {recipe}")
    base_priors = read_model_priors(base)
    priors = request.priors or base_priors
    is_shipped = base == resolve_model_folder(None, recipe)
    has_new_vocabulary = add_categories(priors, request.find).vocabulary != base_priors.vocabulary
    if request.has_all_stages and (is_shipped or has_new_vocabulary):
        return _fresh_priors(priors, request), None
    if has_new_vocabulary:
        raise UserError(
            f"{base}: this model has other categories or synonyms, so every stage is needed"
        )
    if TrainingStage.GRAPH not in request.stages:
        priors = replace(priors, graph=base_priors.graph, initial_graph=base_priors.initial_graph)
    return add_missing_roots(priors), base


def _fresh_priors(priors: PriorParameters, request: TrainRequest) -> PriorParameters:
    return add_missing_roots(add_categories(priors.before_learning, request.find))


def without_categories(priors: PriorParameters, names: list[str]) -> PriorParameters:
    """The priors as they were set, less these categories and every link to them."""
    priors = priors.before_learning
    entries = []
    for entry in category_entries(priors):
        if entry.category.name not in names:
            children = tuple(child for child in entry.children if child not in names)
            entries.append(replace(entry, children=children))
    return apply_category_edits(priors, entries)
