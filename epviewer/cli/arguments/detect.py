"""The arguments of `epviewer detect`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from epviewer.cli.arguments.common import (
    DeviceOption,
    FindOption,
    ForceOption,
    ModelOption,
    NetworkOption,
    PriorOption,
    RecipeOption,
    SeedOption,
    check_prior,
)
from epviewer.cli.console import progress_bar
from epviewer.pursuit.recipe_spec import DEFAULT_RECIPE
from epviewer.pursuit.settings import (
    DeviceChoice,
    PursuitMethod,
    PursuitSettings,
    QuestionRule,
)
from epviewer.records.network_choice import DetectorOptions


class FigureFormat(StrEnum):
    PNG = "png"
    SVG = "svg"
    PDF = "pdf"
    GIF = "gif"
    WEBP = "webp"
    JSON = "json"
    RUN_FILE = "epvrun"


def detect(
    sources: Annotated[
        list[Path],
        typer.Argument(
            metavar="PHOTO_OR_FOLDER",
            readable=False,
            help="A folder is searched with its subfolders.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FOUND.json", help="The COCO file to write.")],
    recipe: RecipeOption = DEFAULT_RECIPE,
    method: Annotated[
        PursuitMethod,
        typer.Option(
            help="Which squares of the photo (annocells) are asked about: the most telling (ep, "
            "Entropy Pursuit), random ones, tiles from coarse to fine, all, none (prior), or all "
            "but with no scene model (cnn)."
        ),
    ] = PursuitMethod.EP,
    questions: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="N",
            help="The most annocells to ask about in a photo. By default, ep stops when "
            "little is to be gained.",
        ),
    ] = None,
    rule: Annotated[
        QuestionRule | None,
        typer.Option(
            help="What ep maximises: what the answers tell of the scene, or how unsure they are. "
            "Default: information, or entropy for dissertation."
        ),
    ] = None,
    prior: PriorOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = DeviceChoice.AUTO,
    model: ModelOption = None,
    network: NetworkOption = None,
    find: FindOption = None,
    boxes_only: Annotated[
        bool, typer.Option("--boxes-only", help="Find only boxes, and run no segmenter.")
    ] = False,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw each photo's result here.")
    ] = None,
    figure_format: Annotated[
        list[FigureFormat] | None,
        typer.Option(
            metavar=f"<{'|'.join(FigureFormat)}>",
            help="Of the figures. gif and webp are animations, json is the whole run, and epvrun "
            "is a run file, for 'epviewer figure' and the window. It may be repeated. "
            "Default: png.",
        ),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue an interrupted run with the same settings.")
    ] = False,
    force: ForceOption = False,
) -> None:
    """Find plates, bottles, glasses and utensils in photos.

    It needs no display. The first run downloads the networks and prepares them for this computer.

    \b
    Examples:
      epviewer detect dinner.jpg --out found.json
      epviewer detect photos/ --out found.json --figures figures/
      epviewer detect photos/ --out found.json --find candle --find napkin
      epviewer detect photos/ --out found.json --network my_module:my_network
    """
    if questions is not None and not method.takes_budget:
        raise typer.BadParameter(f"--method {method} has no budget", param_hint="--questions")
    if figure_format and not figures:
        raise typer.BadParameter("it needs --figures DIR", param_hint="--figure-format")
    from epviewer.cli.detect import run_detect
    from epviewer.cli.detect_files import DetectOutputs, FigureOutputs

    figure_outputs = None
    if figures:
        figure_outputs = FigureOutputs(figures, tuple(figure_format or [FigureFormat.PNG]))
    outputs = DetectOutputs(out=out, figures=figure_outputs, resume=resume, force=force)
    settings = PursuitSettings(
        method=method, questions=questions, seed=seed, rule=rule, prior=prior, boxes_only=boxes_only
    )
    check_prior(prior, recipe, model)
    options = DetectorOptions.parse(network, find)
    with progress_bar() as on_progress:
        succeeded = run_detect(
            sources, outputs, settings, recipe, model, device, on_progress, options
        )
    raise typer.Exit(0 if succeeded else 1)
