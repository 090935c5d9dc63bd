"""The arguments of `epviewer train`."""

from pathlib import Path
from typing import Annotated

import typer

from epviewer.cli.arguments.common import (
    DeviceOption,
    FindOption,
    ForceOption,
    ImagesOption,
    LabelsArgument,
    NetworkOption,
    RecipeOption,
    SeedOption,
)
from epviewer.cli.console import progress_bar
from epviewer.pursuit.recipe_spec import DEFAULT_RECIPE, PATCH_HEADS_RECIPE, TrainingStage
from epviewer.pursuit.settings import DeviceChoice
from epviewer.records.network_choice import DetectorOptions


def train(
    labels: LabelsArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model folder to write.")],
    images: ImagesOption = None,
    recipe: RecipeOption = DEFAULT_RECIPE,
    network: NetworkOption = None,
    find: FindOption = None,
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
        list[TrainingStage] | None,
        typer.Option(
            metavar=f"<{'|'.join(TrainingStage)}>",
            help="Fit only this and what depends on it, and keep the rest. It may be repeated. "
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
    device: DeviceOption = DeviceChoice.AUTO,
    force: ForceOption = False,
) -> None:
    """Build a model from labelled photos.

    The shipped models rest on hundreds of photos. With a few dozen, fit only --stage graph, which
    learns how your tables are laid. Photos of validation and test splits are never trained on.
    After an interruption, run the same command to continue.

    \b
    Examples:
      epviewer train my-photos/ --out my-model --stage graph
      epviewer train labels.json --images photos/ --out my-model
      epviewer train my-photos/ --out my-model --network my_module:my_network
    """
    from epviewer.cli.train import run_train
    from epviewer.training.request import TrainRequest

    if model and not stage:
        raise typer.BadParameter("it needs --stage, or nothing of it is kept", param_hint="--model")
    if (trunk or patches) and stage and TrainingStage.HEADS not in stage:
        raise typer.BadParameter("--trunk and --patches are for the heads", param_hint="--stage")
    if trunk or patches:  # only that recipe has them
        recipe = PATCH_HEADS_RECIPE
    options = DetectorOptions.parse(network, find)
    request = TrainRequest(
        labels_path=labels,
        output_folder=out,
        recipe=recipe,
        networks=options.networks,
        find=options.find,
        trunk=trunk,
        patches=patches,
        credit=credit,
        seed=seed,
        device=device,
        only_stages=frozenset(stage or ()),
        base_model=model,
        force=force,
    )
    with progress_bar() as on_progress:
        succeeded = run_train(request, images, on_progress, priors)
    raise typer.Exit(0 if succeeded else 1)
