"""The arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from epviewer.pursuit.settings import DeviceChoice, PriorKind, Recipe

ProjectArgument = Annotated[
    Path, typer.Argument(metavar="PROJECT", help="An .epv file, or a folder with labels.epv.")
]
LabelsArgument = Annotated[
    Path,
    typer.Argument(
        metavar="PROJECT_OR_COCO", help="An .epv file, a folder with labels.epv, or a COCO file."
    ),
]
ImagesOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Where a file of labels has its photos. Default: beside it."),
]
RecipeOption = Annotated[
    Recipe,
    typer.Option(
        help="'default' gives the better boxes; 'dissertation' is the papers' system. "
        "A --model brings its own."
    ),
]
DeviceOption = Annotated[
    DeviceChoice, typer.Option(help="Where the networks run. 'auto' takes a GPU if there is one.")
]
SeedOption = Annotated[int, typer.Option(min=0, metavar="S", help="One seed gives one result.")]
PriorOption = Annotated[
    PriorKind | None,
    typer.Option(
        help="How tables are taken to be laid: by the attributed graph (gag), at random (even; "
        "default recipe only) or by a random field (mrf; dissertation only). "
        "Default: gag, or mrf for dissertation."
    ),
]
ModelOption = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="A folder made by 'epviewer train'. Default: the shipped model."
    ),
]
NetworkOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME",
        help="A detector to use in place of the model's own: detr, owl, the hub name or the folder "
        "of a transformers detector, or module:function. It may be repeated.",
    ),
]
FindOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="WORD", help="A further category, such as candle. It may be repeated, up to four."
    ),
]
ForceOption = Annotated[
    bool,
    typer.Option(
        "--force",
        help="Replace files that are not this command's own earlier, unchanged output. "
        "Projects, their photos and inputs are never replaced.",
    ),
]


def check_prior(prior: PriorKind | None, recipe: Recipe, model: Path | None) -> None:
    """Refuse a prior that the recipe does not take.

    A model folder brings its own recipe, so with one it is the pursuit that refuses.
    """
    if prior and not model and prior not in recipe.spec.priors:
        message = f"the {recipe} recipe takes {' or '.join(recipe.spec.priors)}"
        raise typer.BadParameter(message, param_hint="--prior")
