"""The arguments of `epviewer figure`."""

from pathlib import Path
from typing import Annotated

import typer

from epviewer.cli.arguments.common import ForceOption
from epviewer.records.paper import (
    DEFAULT_DPI,
    DEFAULT_FONT_SIZE,
    DEFAULT_WIDTH,
    FigureError,
    FigureKind,
    FigureOptions,
    PageOptions,
    check_figure_suffix,
)


def figure(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="RUN_OR_RESULTS",
            help="A run file (.epvrun), a project with a saved run, or a folder that "
            "'epviewer evaluate' wrote.",
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="FIGURE", help="The .pdf, .svg or .png to write.")],
    kind: Annotated[
        FigureKind | None,
        typer.Option(
            "--kind",
            metavar="KIND",
            help="step: the photo with its layers; questions: in order; maps: over the steps; "
            "answers: the networks' outputs; scenes: sampled ones; categories: a panel each; "
            "precision-recall: by budget, of an evaluation. Default: the first or the last.",
        ),
    ] = None,
    step: Annotated[
        list[int] | None,
        typer.Option(metavar="N", help="A step to draw; -1 is the last. It may be repeated."),
    ] = None,
    layer: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="map, cameras, grid, table, scenes, annocells, labels, lost, detections or none. "
            "It may be repeated. Default for a step: table and detections.",
        ),
    ] = None,
    quantity: Annotated[
        str | None,
        typer.Option(
            "--map", metavar="NAME", help="Draw a map of entropy, information or a category."
        ),
    ] = None,
    level: Annotated[
        int | None, typer.Option(metavar="L", help="Map the annocells of one level, from 0 to 3.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(metavar="S", help="The lowest score to draw. Default: 0.4.")
    ] = None,
    scores: Annotated[
        bool | None,
        typer.Option(
            "--scores/--no-scores",
            help="Write each detection's score on it. Default: where a panel has room.",
        ),
    ] = None,
    crop: Annotated[
        tuple[float, float, float, float] | None,
        typer.Option(metavar="LEFT TOP RIGHT BOTTOM", help="A part of the photo, in pixels."),
    ] = None,
    width: Annotated[float, typer.Option(metavar="MM", help="On paper.")] = DEFAULT_WIDTH,
    font_size: Annotated[
        float, typer.Option(metavar="POINTS", help="Of all text, at that width.")
    ] = DEFAULT_FONT_SIZE,
    dpi: Annotated[int, typer.Option(metavar="N", help="Of a PNG.")] = DEFAULT_DPI,
    columns: Annotated[
        int | None, typer.Option(metavar="N", help="Of panels. Default: as many as stay readable.")
    ] = None,
    title: Annotated[str, typer.Option(metavar="TEXT", help="A line above the figure.")] = "",
    no_legend: Annotated[bool, typer.Option("--no-legend", help="Leave the legend out.")] = False,
    dark: Annotated[bool, typer.Option("--dark", help="A dark ground, for slides.")] = False,
    photo: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which of a project's photos.")
    ] = None,
    run: Annotated[
        list[str] | None,
        typer.Option(
            metavar="WHICH",
            help="Of a photo's saved runs, a number from 1 (default: the latest). Of an "
            "evaluation's, a name such as ep-16, which may be repeated.",
        ),
    ] = None,
    force: ForceOption = False,
) -> None:
    """Draw a figure for a paper, from a saved run or an evaluation.

    It runs no network, and needs no display. In a PDF or an SVG, all but the photo is vectors.
    'epviewer detect' writes run files with --figures DIR --figure-format epvrun.

    \b
    Examples:
      epviewer figure runs/dinner.jpg.epvrun --out found.pdf --width 85
      epviewer figure runs/dinner.jpg.epvrun --out step.svg --step 2 --layer annocells --map entropy
      epviewer figure my-photos/ --photo dinner.jpg --kind questions --out questions.pdf
      epviewer figure results/ --out curves.pdf
    """
    from epviewer.cli.figure import FigureRequest, is_evaluation, run_figure

    default_kind = FigureKind.PRECISION_RECALL if is_evaluation(source) else FigureKind.STEP
    try:
        check_figure_suffix(out)
        page = PageOptions(
            width=width,
            font_size=font_size,
            dpi=dpi,
            columns=columns,
            has_legend=not no_legend,
            is_dark=dark,
            title=title,
        )
    except FigureError as error:
        raise typer.BadParameter(str(error)) from error
    options = FigureOptions(
        kind=kind or default_kind,
        steps=tuple(step or ()),
        layers=tuple(name for name in layer if name != "none") if layer else None,
        quantity=quantity,
        level=level,
        threshold=threshold,
        has_scores=scores,
        crop=crop,
        page=page,
    )
    request = FigureRequest(
        source=source, out=out, options=options, photo=photo, runs=tuple(run or ()), force=force
    )
    run_figure(request)
