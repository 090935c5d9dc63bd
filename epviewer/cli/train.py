"""`epviewer train`: a project or a COCO file in, a model folder out."""

from dataclasses import replace
from pathlib import Path

from epviewer.cli.console import say
from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.folder import model_folder, priors_file, recipe_of
from epviewer.scene.files import read_record
from epviewer.scene.progress import Report
from epviewer.store.project import project_file
from epviewer.training.pipeline import train_model
from epviewer.training.publishing import checked_guard
from epviewer.training.request import Request
from epviewer.training.start import chosen_base
from epviewer.workspace.material import is_project, read_material


def train_from(
    request: Request, images: Path | None, report: Report, priors: Path | None = None
) -> bool:
    """Returns whether every photo and label could be used. Those that could not are named."""
    if is_project(request.labels) and (own := priors_file(project_file(request.labels))).exists():
        priors = priors or own
    if request.only and (base := chosen_base(request)):  # which brings its own recipe
        request = replace(request, recipe=recipe_of(model_folder(base, request.recipe)))
    inputs = [priors] if priors else []
    checked_guard(request, inputs)  # before the labels and photos are read
    if priors:
        request = replace(request, priors=read_record(priors, PriorParameters))
    dataset = read_material(request.labels, images, report)
    for problem in dataset.problems:
        say(problem)
    trained = train_model(request, dataset, report, say, inputs)
    if trained.written:
        say(f"wrote the model to {request.out}")
    return trained.complete and not dataset.problems
