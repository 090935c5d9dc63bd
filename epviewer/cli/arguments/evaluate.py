"""The arguments of `epviewer evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from epviewer.cli.arguments.common import (
    DeviceOption,
    FindOption,
    ForceOption,
    ImagesOption,
    LabelsArgument,
    ModelOption,
    NetworkOption,
    PriorOption,
    RecipeOption,
    SeedOption,
    check_prior,
)
from epviewer.cli.console import progress_bar
from epviewer.pursuit.recipe_spec import DEFAULT_RECIPE
from epviewer.pursuit.settings import DeviceChoice
from epviewer.records.network_choice import DetectorOptions


def evaluate(
    source: LabelsArgument,
    out: Annotated[
        Path,
        typer.Option(metavar="DIR", help="For the tables, the plots and the networks' answers."),
    ],
    images: ImagesOption = None,
    split: Annotated[
        str | None,
        typer.Option(
            metavar="S",
            help="A split's name, or what it means (train, val or test), or 'all'. "
            "Default: the held-out photos if there are any, or else all.",
        ),
    ] = None,
    against: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Another detector's COCO results. May be repeated."),
    ] = None,
    ids: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="The COCO file whose ids a bare list of results uses. Default: the labels' file.",
        ),
    ] = None,
    ep_only: Annotated[
        bool,
        typer.Option("--ep-only", help="Leave out the other methods, which take most of the time."),
    ] = False,
    boxes_only: Annotated[
        bool, typer.Option("--boxes-only", help="Score no outlines or tops, and run no segmenter.")
    ] = False,
    recipe: RecipeOption = DEFAULT_RECIPE,
    model: ModelOption = None,
    network: NetworkOption = None,
    find: FindOption = None,
    questions: Annotated[
        int | None,
        typer.Option(
            min=2,
            metavar="N",
            help="The budget at which ep, random and tiling are compared. "
            "Default: 16, or 60 for dissertation.",
        ),
    ] = None,
    prior: PriorOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = DeviceChoice.AUTO,
    force: ForceOption = False,
) -> None:
    """Score every method, each network alone, and other detectors on labelled photos.

    They are compared on the categories that all can find.
    In a project, a label is scored only in the photos that are done, or where it is marked
    complete. Photos that the model was fitted on are left out. A second run with the same --out
    reuses the networks' answers.

    \b
    Examples:
      epviewer evaluate my-photos/ --out results/
      epviewer evaluate labels.json --out results/ --model my-model --split test
      epviewer evaluate labels.json --out results/ --network detr
      epviewer evaluate labels.json --out results/ --against yolo.json --ep-only
    """
    from epviewer.cli import evaluate as command

    check_prior(prior, recipe, model)
    request = command.EvaluateRequest(
        source=source,
        out=out,
        images=images,
        recipe=recipe,
        model=model,
        options=DetectorOptions.parse(network, find),
        questions=questions,
        seed=seed,
        device=device,
        prior=prior,
        split=split,
        result_files=against or [],
        id_file=ids,
        all_methods=not ep_only,
        boxes_only=boxes_only,
        force=force,
    )
    with progress_bar() as on_progress:
        succeeded = command.run_evaluate(request, on_progress)
    raise typer.Exit(0 if succeeded else 1)
