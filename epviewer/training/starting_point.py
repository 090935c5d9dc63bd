"""What a training starts from: its priors, and the model that gives whatever it does not fit."""

from dataclasses import replace
from pathlib import Path

from epviewer.priors.editing import add_missing_roots, apply_category_edits, category_entries
from epviewer.priors.parameters import PriorParameters, default_priors
from epviewer.pursuit.model_folder import read_model_priors, read_model_recipe, resolve_model_folder
from epviewer.training.request import TrainRequest
from epviewer.training.stage import RECIPE_STAGES, TrainingStage
from epviewer.util.errors import UserError
from epviewer.util.text import format_list


def find_base_model(request: TrainRequest) -> Path | None:
    """The model that was named, or else the one in the output folder. None for the shipped one."""
    if request.base_model:
        return request.base_model
    try:
        read_model_recipe(resolve_model_folder(request.output_folder))
    except UserError:  # there is no model.json, or it is another program's
        return None
    return request.output_folder


def resolve_starting_point(request: TrainRequest) -> tuple[PriorParameters, Path | None]:
    """The priors and the base. There is no base for a model that is made afresh."""
    if foreign := sorted(request.only_stages - {*RECIPE_STAGES[request.recipe]}):
        raise UserError(f"the {request.recipe} recipe has no stage {format_list(foreign, 'or')}")
    if not request.only_stages:
        return add_missing_roots((request.priors or default_priors()).before_learning), None

    base = resolve_model_folder(find_base_model(request), request.recipe)
    if read_model_recipe(base) is not request.recipe:
        raise UserError(
            f"{base}: this model is for the {read_model_recipe(base)} recipe, not {request.recipe}"
        )
    own = read_model_priors(base)
    priors = request.priors or own
    is_shipped = base == resolve_model_folder(None, request.recipe)
    if request.has_all_stages and (is_shipped or priors.vocabulary != own.vocabulary):
        return add_missing_roots(priors.before_learning), None
    if priors.vocabulary != own.vocabulary:
        raise UserError(
            f"{base}: this model has other categories or synonyms, so every stage is needed"
        )
    if TrainingStage.GRAPH not in request.stages:
        priors = replace(priors, graph=own.graph, initial_graph=own.initial_graph)
    return add_missing_roots(priors), base


def without_categories(priors: PriorParameters, names: list[str]) -> PriorParameters:
    priors = priors.before_learning
    entries = [
        replace(entry, children=tuple(child for child in entry.children if child not in names))
        for entry in category_entries(priors)
        if entry.category.name not in names
    ]
    return apply_category_edits(priors, entries)
