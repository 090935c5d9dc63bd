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
    request: TrainRequest, images: Path | None, report: ProgressCallback, priors: Path | None = None
) -> bool:
    """Returns whether every photo and label could be used. Those that could not are named."""
    if (
        is_project(request.labels_path)
        and (own := project_priors_path(project_file(request.labels_path))).exists()
    ):
        priors = priors or own
    if request.only_stages and (base := find_base_model(request)):  # which brings its own recipe
        request = replace(
            request, recipe=read_model_recipe(resolve_model_folder(base, request.recipe))
        )
    inputs = [priors] if priors else []
    create_output_guard(request, inputs)  # before the labels and photos are read
    if priors:
        request = replace(request, priors=read_json_record(priors, PriorParameters))
    dataset = read_dataset(request.labels_path, images, report)
    for problem in dataset.problems:
        print_message(problem)
    trained = train_model(request, dataset, report, print_message, inputs)
    if trained.wrote_model:
        print_message(f"wrote the model to {request.output_folder}")
    return trained.used_all_photos and not dataset.problems
