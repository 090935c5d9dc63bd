"""The `epviewer` command: its arguments and exit codes."""

import gc
import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from epviewer.cli.console import progress_bar, say
from epviewer.cli.synth import synth
from epviewer.formats.kinds import Format
from epviewer.pursuit.settings import PRIORS, Device, Method, Prior, Recipe, Rule, Settings
from epviewer.scene.errors import UserError, cause
from epviewer.training.stage import Stage
from epviewer.workspace.transfer import Export, Import

app = typer.Typer(
    help="Label photos of tables, and watch a Bayesian detector find the tableware in them. "
    "'epviewer [PATH]' opens the window on a project, a folder or a photo.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class FigureFormat(StrEnum):
    PNG = "png"
    SVG = "svg"
    PDF = "pdf"
    GIF = "gif"
    WEBP = "webp"
    JSON = "json"


ProjectArgument = Annotated[
    Path, typer.Argument(metavar="PROJECT", help="An .epv file, or a folder with labels.epv.")
]
ImagesOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Default: beside the labels.")
]
RecipeOption = Annotated[Recipe, typer.Option(help="A --model brings its own.")]
DeviceOption = Annotated[Device, typer.Option(help="Where the networks run.")]
SeedOption = Annotated[int, typer.Option(min=0, metavar="S", help="One seed gives one result.")]
PriorOption = Annotated[
    Prior | None,
    typer.Option(help="Over the objects: gag or even; mrf or gag for dissertation."),
]
ModelOption = Annotated[
    Path | None, typer.Option(metavar="DIR", help="A folder made by 'epviewer train'.")
]


@app.command("open")
def open_window(
    path: Annotated[Path | None, typer.Argument(help="A project, a folder or a photo.")] = None,
    device: DeviceOption = Device.AUTO,
    recipe: RecipeOption = Recipe.DEFAULT,
    model: ModelOption = None,
) -> None:
    """Open the window. The word 'open' may be left out."""
    # Importing makes no garbage, yet collecting it would take a fifth of the time to start.
    gc.disable()
    try:
        # Qt comes last: once it is in, it reads the source of every module that is imported.
        import epviewer.workspace.desk  # noqa: F401
        from epviewer.ui.app import run_window
    finally:
        gc.freeze()
        gc.enable()
    raise typer.Exit(run_window(path, model, recipe, device))


def _check_prior(prior: Prior | None, recipe: Recipe, model: Path | None) -> None:
    """A model folder brings its own recipe, so there the pursuit finds the fault."""
    if prior and not model and prior not in PRIORS[recipe]:
        words = f"the {recipe} recipe takes {' or '.join(PRIORS[recipe])}"
        raise typer.BadParameter(words, param_hint="--prior")


@app.command()
def detect(
    sources: Annotated[list[Path], typer.Argument(metavar="PHOTO_OR_FOLDER...", readable=False)],
    out: Annotated[Path, typer.Option(metavar="FOUND.json", help="The COCO file to write.")],
    recipe: RecipeOption = Recipe.DEFAULT,
    method: Annotated[Method, typer.Option(help="How annocells are chosen and read.")] = Method.EP,
    questions: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="A budget. Default: the recipe's."),
    ] = None,
    rule: Annotated[
        Rule | None, typer.Option(help="What 'ep' maximises. Default: the recipe's.")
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
        typer.Option(help="Default: png. gif and webp are animations. May be repeated."),
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue an interrupted run.")] = False,
) -> None:
    """Find the plates, bottles, glasses and utensils in photos."""
    if questions is not None and not method.takes_budget:
        raise typer.BadParameter(f"--method {method} has no budget", param_hint="--questions")
    if figure_format and not figures:
        raise typer.BadParameter("it needs --figures DIR", param_hint="--figure-format")
    from epviewer.cli.detect import Figures, detect_all

    drawn = Figures(figures, tuple(figure_format or [FigureFormat.PNG])) if figures else None
    settings = Settings(method, questions, seed, rule, prior)
    _check_prior(prior, recipe, model)
    with progress_bar() as report:
        complete = detect_all(sources, out, settings, recipe, model, device, drawn, resume, report)
    raise typer.Exit(0 if complete else 1)


@app.command()
def evaluate(
    source: Annotated[Path, typer.Argument(metavar="PROJECT_OR_COCO")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the tables, plots and answers.")],
    images: ImagesOption = None,
    recipe: RecipeOption = Recipe.DEFAULT,
    model: ModelOption = None,
    questions: Annotated[
        int | None,
        typer.Option(min=2, metavar="N", help="The budget at which methods are compared."),
    ] = None,
    prior: PriorOption = None,
    seed: SeedOption = 0,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Score every method on labelled photos. A second run reuses the networks' answers."""
    from epviewer.cli import evaluate as command

    _check_prior(prior, recipe, model)
    request = command.Request(source, out, images, recipe, model, questions, seed, device, prior)
    with progress_bar() as report:
        complete = command.evaluate(request, report)
    raise typer.Exit(0 if complete else 1)


@app.command()
def train(
    labels: Annotated[Path, typer.Argument(metavar="PROJECT_OR_COCO")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The model folder to write.")],
    images: ImagesOption = None,
    recipe: RecipeOption = Recipe.DEFAULT,
    trunk: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For the dissertation's recipe, such as vgg16."),
    ] = None,
    patches: Annotated[
        int | None,
        typer.Option(min=100, metavar="N", help="To fit the dissertation's heads on."),
    ] = None,
    priors: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own categories and priors.")
    ] = None,
    stage: Annotated[
        list[Stage] | None, typer.Option(help="Fit only this, and keep the rest. May be repeated.")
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
    """Build a model from labelled photos. Run it again to continue after an interruption."""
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


@app.command("import")
def import_labels(
    project: ProjectArgument,
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help="A file or a folder of labels.")],
    images: ImagesOption = None,
    form: Annotated[
        Format | None, typer.Option("--format", help="Default: told from the files.")
    ] = None,
    ids: Annotated[
        Path | None,
        typer.Option(metavar="COCO", help="The file whose ids a bare list of detections uses."),
    ] = None,
) -> None:
    """Add other tools' labels to a project, which is created if need be."""
    from epviewer.cli.projects import import_into

    with progress_bar() as report:
        complete = import_into(Import(project, source, images, form, ids), report)
    raise typer.Exit(0 if complete else 1)


@app.command()
def export(
    project: ProjectArgument,
    out: Annotated[
        Path, typer.Argument(metavar="OUT", help="A file for coco and csv; else a folder.")
    ],
    form: Annotated[
        Format | None,
        typer.Option(
            "--format", help="csv has the homographies. Default: coco, or csv for a .csv."
        ),
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite what is there.")] = False,
    photos: Annotated[bool, typer.Option(help="Copy the photos into the folder.")] = True,
) -> None:
    """Write a project's labels, without the drafts."""
    from epviewer.cli.projects import export_from

    form = form or (Format.CSV if out.suffix.lower() == Format.CSV.suffix else Format.COCO)
    with progress_bar() as report:
        complete = export_from(project, Export(out, form, force, photos), report)
    raise typer.Exit(0 if complete else 1)


@app.command()
def check(project: ProjectArgument) -> None:
    """Verify a project and its photos. Nothing is changed."""
    from epviewer.cli.projects import check_project

    with progress_bar() as report:
        sound = check_project(project, report)
    raise typer.Exit(0 if sound else 1)


def _positive(value: float | None) -> float | None:
    if value is not None and not 1e-6 < value < 1e7:
        raise typer.BadParameter("it must be a positive number")
    return value


def _size(metavar: str, words: str) -> Any:
    return typer.Option(metavar=metavar, help=words, callback=_positive)


@app.command()
def calibrate(
    photo: Annotated[Path, typer.Argument(metavar="PHOTO")],
    corners: Annotated[
        str, typer.Option(metavar='"X,Y X,Y X,Y X,Y"', help="In order, either way round.")
    ],
    length: Annotated[float | None, _size("M", "Metres from corner 1 to 2.")] = None,
    width: Annotated[float | None, _size("M", "Metres from corner 1 to 4.")] = None,
    focal: Annotated[float | None, _size("PX", "Default: from EXIF and the corners.")] = None,
    principal: Annotated[
        str | None, typer.Option(metavar="X,Y", help="Default: near the photo's centre.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Find the homography and the proportions of a rectangle from its corners in a photo."""
    from epviewer.cli.calibrate import points_in, print_calibration

    centre = None if principal is None else points_in(principal, 1, "--principal")[0]
    marked = points_in(corners, 4, "--corners")
    print_calibration(photo, marked, length, width, focal, centre, as_json)


app.command()(synth)


def main() -> None:
    arguments = sys.argv[1:]
    if sys.getfilesystemencoding() != "utf-8":  # names in labels and projects are, in any locale
        os.execv(sys.executable, [sys.executable, "-X", "utf8", "-P", "-m", "epviewer", *arguments])
    commands = typer.main.get_group(app).commands
    if not arguments or arguments[0] not in (*commands, "-h", "--help"):
        arguments.insert(0, "open")
    try:
        app(arguments, prog_name="epviewer")
    except UserError as error:
        say(str(error))
        sys.exit(1)
    except OSError as error:
        if not error.filename:
            raise
        say(f"{error.filename}: {cause(error)}")
        sys.exit(1)
