"""What a training starts from: its priors, and the model that gives whatever it does not fit."""

from dataclasses import replace
from pathlib import Path

from epviewer.priors.editing import edited, entries_of, with_every_category
from epviewer.priors.parameters import PriorParameters, shipped_priors
from epviewer.pursuit.folder import model_folder, priors_of, recipe_of
from epviewer.scene.errors import UserError
from epviewer.scene.words import listed
from epviewer.training.request import Request
from epviewer.training.stage import STAGES, Stage


def chosen_base(request: Request) -> Path | None:
    """The model that was named, or else the one in the output folder. None for the shipped one."""
    if request.base:
        return request.base
    try:
        recipe_of(model_folder(request.out))
    except UserError:  # there is no model.json, or it is another program's
        return None
    return request.out


def starting_point(request: Request) -> tuple[PriorParameters, Path | None]:
    """The priors and the base. There is no base for a model that is made afresh."""
    if foreign := sorted(request.only - {*STAGES[request.recipe]}):
        raise UserError(f"the {request.recipe} recipe has no stage {listed(foreign, 'or')}")
    if not request.only:
        return with_every_category((request.priors or shipped_priors()).as_set), None

    base = model_folder(chosen_base(request), request.recipe)
    if recipe_of(base) is not request.recipe:
        raise UserError(
            f"{base}: this model is for the {recipe_of(base)} recipe, not {request.recipe}"
        )
    own = priors_of(base)
    priors = request.priors or own
    is_shipped = base == model_folder(None, request.recipe)
    if request.is_whole and (is_shipped or priors.words != own.words):
        return with_every_category(priors.as_set), None
    if priors.words != own.words:
        raise UserError(
            f"{base}: this model has other categories or synonyms, so every stage is needed"
        )
    if Stage.GRAPH not in request.stages:
        priors = replace(priors, graph=own.graph, set_graph=own.set_graph)
    return with_every_category(priors), base


def without_categories(priors: PriorParameters, names: list[str]) -> PriorParameters:
    priors = priors.as_set
    entries = [
        replace(entry, children=tuple(child for child in entry.children if child not in names))
        for entry in entries_of(priors)
        if entry.category.name not in names
    ]
    return edited(priors, entries)
