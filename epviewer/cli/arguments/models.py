"""The arguments of the commands that run a model or make one."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from epviewer.cli.arguments.common import (
    DeviceOption,
    ImagesOption,
    LabelsArgument,
    ModelOption,
    PriorOption,
    RecipeOption,
    SeedOption,
    check_prior,
)
from epviewer.cli.console import progress_bar
from epviewer.pursuit.settings import Device, Method, Recipe, Rule, Settings
from epviewer.training.stage import Stage


class FigureFormat(StrEnum):
    PNG = "png"
    SVG = "svg"
    PDF = "pdf"
    GIF = "gif"
    WEBP = "webp"
    JSON = "json"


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
    recipe: RecipeOption = Recipe.DEFAULT,
    method: Annotated[
        Method,
        typer.Option(
            help="Which squares of the photo (annocells) are asked about: the most telling (ep, "
            "Entropy Pursuit), random ones, tiles from coarse to fine, all, none (prior), or all "
            "but with no scene model (cnn)."
        ),
    ] = Method.EP,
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
        Rule | None,
        typer.Option(
            help="What ep maximises: what the answers tell of the scene, or how unsure they are. "
            "Default: information, or entropy for dissertation."
        ),
    ] = None,
    prior: PriorOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.AUTO,
    model: ModelOption = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw each photo's result here.")
    ] = None,
    figure_format: Annotated[
        list[FigureFormat] | None,
        typer.Option(
            metavar=f"<{'|'.join(FigureFormat)}>",
            help="Of the figures. gif and webp are animations, and json is the whole run. "
            "It may be repeated. Default: png.",
        ),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue an interrupted run with the same settings.")
    ] = False,
) -> None:
    """Find plates, bottles, glasses and utensils in photos.

    It needs no display. The first run downloads the networks' weights and compiles the sampler.

    \b
    Examples:
      epviewer detect dinner.jpg --out found.json
      epviewer detect photos/ --out found.json --figures figures/
    """
    if questions is not None and not method.takes_budget:
        raise typer.BadParameter(f"--method {method} has no budget", param_hint="--questions")
    if figure_format and not figures:
        raise typer.BadParameter("it needs --figures DIR", param_hint="--figure-format")
    from epviewer.cli.detect import Figures, detect_all

    drawn = Figures(figures, tuple(figure_format or [FigureFormat.PNG])) if figures else None
    settings = Settings(method, questions, seed, rule, prior)
    check_prior(prior, recipe, model)
    with progress_bar() as report:
        complete = detect_all(sources, out, settings, recipe, model, device, drawn, resume, report)
    raise typer.Exit(0 if complete else 1)


def evaluate(
    source: LabelsArgument,
    out: Annotated[
        Path,
        typer.Option(metavar="DIR", help="For the tables, the plots and the networks' answers."),
    ],
    images: ImagesOption = None,
    recipe: RecipeOption = Recipe.DEFAULT,
    model: ModelOption = None,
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
    device: DeviceOption = Device.AUTO,
) -> None:
    """Score every method on labelled photos.

    In a project, a label is scored only in the photos that are done, or where it is marked
    complete. A second run with the same --out reuses the networks' answers.

    \b
    Examples:
      epviewer evaluate my-photos/ --out results/
      epviewer evaluate labels.json --out results/ --model my-model
    """
    from epviewer.cli import evaluate as command

    check_prior(prior, recipe, model)
    request = command.Request(source, out, images, recipe, model, questions, seed, device, prior)
    with progress_bar() as report:
        complete = command.evaluate(request, report)
    raise typer.Exit(0 if complete else 1)


def train(
    labels: LabelsArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model folder to write.")],
    images: ImagesOption = None,
    recipe: RecipeOption = Recipe.DEFAULT,
    trunk: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The network under the dissertation's heads: dinov2-140 (the default), "
            "dinov2-112, resnet50, mobilenetv3 or vgg16. It implies that recipe.",
        ),
    ] = None,
    patches: Annotated[
        int | None,
        typer.Option(
            min=100,
            metavar="N",
            help="How many patches the dissertation's heads are fitted to. It implies that "
            "recipe. Default: 25 an object.",
        ),
    ] = None,
    priors: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A JSON file of categories and priors. "
            "Default: the project's own, or the shipped one.",
        ),
    ] = None,
    stage: Annotated[
        list[Stage] | None,
        typer.Option(
            metavar=f"<{'|'.join(Stage)}>",
            help="Fit only this, and keep the rest. It may be repeated. "
            "fields and heads are the dissertation's. Default: all.",
        ),
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="What --stage keeps. Default: the model in --out, or the shipped one.",
        ),
    ] = None,
    credit: Annotated[
        str, typer.Option(metavar="TEXT", help="Whose photos and labels, for the model's card.")
    ] = "",
    seed: SeedOption = 0,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Build a model from labelled photos.

    The shipped models rest on hundreds of photos. With a few dozen, fit only --stage graph, which
    learns how your tables are laid. After an interruption, run the same command to continue.

    \b
    Examples:
      epviewer train my-photos/ --out my-model --stage graph
      epviewer train labels.json --images photos/ --out my-model
    """
    from epviewer.cli.train import train_from
    from epviewer.training.request import Request

    if model and not stage:
        raise typer.BadParameter("it needs --stage, or nothing of it is kept", param_hint="--model")
    if (trunk or patches) and stage and Stage.HEADS not in stage:
        raise typer.BadParameter("--trunk and --patches are for the heads", param_hint="--stage")
    if trunk or patches:  # only that recipe has them
        recipe = Recipe.DISSERTATION
    only = frozenset(stage or ())
    request = Request(labels, out, recipe, trunk, patches, None, credit, seed, device, only, model)
    with progress_bar() as report:
        complete = train_from(request, images, report, priors)
    raise typer.Exit(0 if complete else 1)
