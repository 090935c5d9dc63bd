"""The `epviewer` command: its arguments and exit codes."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from epviewer.cli.console import progress_bar, say
from epviewer.pursuit.settings import Method, Rule, Settings
from epviewer.scene.errors import UserError

COMMANDS = ("open", "detect", "train")

app = typer.Typer(
    help="Watch a Bayesian detector find the tableware in a photo. "
    "'epviewer [PATH]' opens the window on a photo or a folder.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class Recipe(StrEnum):
    DEFAULT = "default"
    DISSERTATION = "dissertation"


class Device(StrEnum):
    AUTO = "auto"
    CPU = "cpu"
    CUDA = "cuda"
    MPS = "mps"


RecipeOption = Annotated[Recipe, typer.Option(help="'default' stands for 'dissertation'.")]
DeviceOption = Annotated[Device, typer.Option(help="Where the networks run.")]
SeedOption = Annotated[int, typer.Option(min=0, metavar="S", help="One seed gives one result.")]
ModelOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A folder made by 'epviewer train'.")
]


@app.command("open")
def open_window(
    path: Annotated[Path | None, typer.Argument(help="A photo, or a folder of photos.")] = None,
    device: DeviceOption = Device.AUTO,
    model: ModelOption = None,
) -> None:
    """Open the window. The word 'open' may be left out."""
    from epviewer.ui.app import run_window

    raise typer.Exit(run_window(path, model, device))


@app.command()
def detect(
    sources: Annotated[list[Path], typer.Argument(metavar="PHOTO_OR_FOLDER...", readable=False)],
    out: Annotated[Path, typer.Option(metavar="FOUND.json", help="The COCO file to write.")],
    recipe: RecipeOption = Recipe.DEFAULT,
    method: Annotated[Method, typer.Option(help="How annocells are chosen and read.")] = Method.EP,
    questions: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Default: 60, or every annocell for 'cnn'."),
    ] = None,
    rule: Annotated[Rule, typer.Option(help="What 'ep' maximises.")] = Rule.ENTROPY,
    seed: SeedOption = 0,
    device: DeviceOption = Device.AUTO,
    model: ModelOption = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw each photo's result here.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue an interrupted run.")] = False,
) -> None:
    """Find the plates, bottles, glasses and utensils in photos."""
    if questions is not None and not method.takes_budget:
        raise typer.BadParameter(f"--method {method} has no budget", param_hint="--questions")
    from epviewer.cli.detect import detect_all

    settings = Settings(method, questions, seed, rule)
    with progress_bar() as report:
        complete = detect_all(sources, out, settings, model, device, figures, resume, report)
    raise typer.Exit(0 if complete else 1)


@app.command()
def train(
    labels: Annotated[Path, typer.Argument(metavar="COCO", help="A COCO file of labels.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model folder to write.")],
    images: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: beside the COCO file.")
    ] = None,
    recipe: RecipeOption = Recipe.DEFAULT,
    trunk: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as vgg16. Default: dinov2-140.")
    ] = None,
    patches: Annotated[
        int | None,
        typer.Option(min=100, metavar="N", help="To fit the heads on. Default: from the labels."),
    ] = None,
    priors: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own categories and priors.")
    ] = None,
    credit: Annotated[
        str, typer.Option(metavar="TEXT", help="Whose photos and labels, for the model's card.")
    ] = "",
    seed: SeedOption = 0,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Build a model from labelled photos. Run it again to continue after an interruption."""
    from epviewer.training.pipeline import Request, train_model

    request = Request(labels, images, out, trunk, patches, priors, credit, seed, device)
    with progress_bar() as report:
        complete = train_model(request, report, say)
    say(f"wrote the model to {out}")
    raise typer.Exit(0 if complete else 1)


def main() -> None:
    arguments = sys.argv[1:]
    if not arguments or arguments[0] not in (*COMMANDS, "-h", "--help"):
        arguments.insert(0, "open")
    try:
        app(arguments, prog_name="epviewer")
    except UserError as error:
        say(str(error))
        sys.exit(1)
