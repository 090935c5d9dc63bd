"""`epviewer train`: a project or a COCO file in, a model folder out."""

from dataclasses import replace
from pathlib import Path

from epviewer.cli.console import print_message
from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.model_folder import (
    project_priors_path,
    read_model_recipe,
    resolve_model_folder,
)
from epviewer.services.datasets import is_project, read_dataset
from epviewer.store.project import project_file
from epviewer.training.pipeline import train_model
from epviewer.training.publishing import create_output_guard
from epviewer.training.request import TrainRequest
from epviewer.training.starting_point import find_base_model
from epviewer.util.files import read_json_record
from epviewer.util.progress import ProgressCallback


def run_train(
    request: TrainRequest,
    images: Path | None,
    on_progress: ProgressCallback,
    priors: Path | None = None,
) -> bool:
    """Train a model. Returns whether every photo and label could be used; the others are named."""
    priors = priors or _project_priors(request.labels_path)
    base_model = find_base_model(request) if request.only_stages else None
    if base_model:  # which brings its own recipe
        base_folder = resolve_model_folder(base_model, request.recipe)
        request = replace(request, recipe=read_model_recipe(base_folder))
    inputs = [priors] if priors else []
    create_output_guard(request, inputs)  # before the labels and photos are read
    if priors:
        request = replace(request, priors=read_json_record(priors, PriorParameters))
    dataset = read_dataset(request.labels_path, images, on_progress)
    for problem in dataset.problems:
        print_message(problem)
    trained = train_model(request, dataset, on_progress, print_message, inputs)
    if trained.wrote_model:
        print_message(f"wrote the model to {request.output_folder}")
    return trained.used_all_photos and not dataset.problems


def _project_priors(source: Path) -> Path | None:
    """The file of priors beside a project, if the source is one that has it."""
    if not is_project(source):
        return None
    path = project_priors_path(project_file(source))
    return path if path.exists() else None
