"""What a figure's options mean for one run: which of its steps, and how they are drawn."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.annocells import LEVEL_COUNT
from epviewer.geometry.frame import Frame
from epviewer.records.paper import FigureError, FigureKind, FigureOptions
from epviewer.records.steps import Step
from epviewer.util.text import format_list
from epviewer.workspace.pursue.snapshot import (
    DisplayOptions,
    HeatmapQuantity,
    OverlayLayer,
    StepSnapshot,
)

# The layers that a kind has unless others are chosen.
KIND_LAYERS = {
    FigureKind.STEP: frozenset({OverlayLayer.TABLE, OverlayLayer.DETECTIONS}),
    FigureKind.QUESTIONS: frozenset({OverlayLayer.CELLS}),
    FigureKind.MAPS: frozenset({OverlayLayer.HEATMAP}),
    FigureKind.ANSWERS: frozenset[OverlayLayer](),
    FigureKind.SCENES: frozenset({OverlayLayer.SCENES}),
    FigureKind.CATEGORIES: frozenset({OverlayLayer.DETECTIONS}),
}
# Unless the steps are chosen, a longer run is thinned to this many.
MAX_QUESTION_STEPS = 24
MAX_MAP_STEPS = 6
MAX_ANSWERS = 8  # the first ones, in whole steps
MIN_CROP_SIDE = 8  # pixels
NO_ROW = -1  # the window draws one question bolder, to explain it. A figure explains none.


def layer_name(layer: OverlayLayer) -> str:
    """What the command and Python call a layer."""
    return {OverlayLayer.HEATMAP: "map", OverlayLayer.CELLS: "annocells"}.get(
        layer, layer.name.lower()
    )


def quantity_names(category_names: Sequence[str]) -> dict[str, HeatmapQuantity | int]:
    """What a map can show, by the name that chooses it."""
    chances = {name: index for index, name in enumerate(category_names)}
    return {**{quantity.name.lower(): quantity for quantity in HeatmapQuantity}, **chances}


def figure_snapshots(last: StepSnapshot, options: FigureOptions) -> list[StepSnapshot]:
    """A snapshot of each step that the figure shows, given that of the run's last step."""
    if options.kind not in KIND_LAYERS:
        raise FigureError(f"a figure of {options.kind} is of an evaluation, and not of a run")
    last = replace(last, display_options=_display_options(last, options))
    numbers = _step_numbers(last.steps, options)
    snapshots = [last.with_steps(last.steps[: number + 1]) for number in numbers]
    return [replace(snapshot, question_row=NO_ROW) for snapshot in snapshots]


def crop_box(frame: Frame, crop: Sequence[float] | None) -> tuple[int, int, int, int]:
    """The part of the photo that a figure shows, in whole pixels: left, top, right, bottom."""
    whole = (0, 0, frame.width, frame.height)
    if crop is None:
        return whole
    if len(crop) != len(whole) or not np.isfinite(crop).all():
        raise FigureError("a crop is four numbers of pixels: left, top, right and bottom")
    within = boxes.intersection(np.array(crop, float), np.array(whole, float))
    left, top, right, bottom = within.round().astype(int).tolist()
    if min(right - left, bottom - top) < MIN_CROP_SIDE:
        raise FigureError(
            f"the crop has next to nothing of the photo of {frame.width} x {frame.height} pixels; "
            "give its left, top, right and bottom"
        )
    return left, top, right, bottom


def _step_numbers(steps: Sequence[Step], options: FigureOptions) -> list[int]:
    last = len(steps) - 1
    for number in options.steps:
        if not -len(steps) <= number <= last:
            raise FigureError(f"the run has no step {number}: its steps are 0 to {last}")
    numbers = [number % len(steps) for number in options.steps]
    if options.kind in (FigureKind.QUESTIONS, FigureKind.ANSWERS) and (0 in numbers or not last):
        raise FigureError(f"step 0 asks nothing, so it has no {options.kind} to draw")
    if numbers:
        return numbers
    if options.kind is FigureKind.QUESTIONS:
        return _evenly_spaced(1, last, MAX_QUESTION_STEPS)
    if options.kind is FigureKind.MAPS:
        return _evenly_spaced(0, last, MAX_MAP_STEPS)
    if options.kind is FigureKind.ANSWERS:
        return [step.number for step in steps[1:] if step.question_count <= MAX_ANSWERS] or [1]
    return [last]


def _evenly_spaced(first: int, last: int, most: int) -> list[int]:
    return sorted({round(number) for number in np.linspace(first, last, most).tolist()})


def _display_options(last: StepSnapshot, options: FigureOptions) -> DisplayOptions:
    """The snapshot's own, such as the window's opacities, with what the figure's options choose."""
    threshold = options.threshold
    if threshold is None:
        threshold = last.display_options.threshold
    elif not 0 <= threshold <= 1:
        raise FigureError(f"a threshold is a score from 0 to 1, and not {threshold:g}")
    if options.level is not None and options.level not in range(LEVEL_COUNT):
        raise FigureError(f"the levels are 0 to {LEVEL_COUNT - 1}, and not {options.level}")
    quantity = HeatmapQuantity.ENTROPY if options.kind is FigureKind.MAPS else None
    layers = _layers(last, options)
    return replace(
        last.display_options,
        layers=layers,
        quantity=_quantity(last.category_names, options.quantity) if options.quantity else quantity,
        marks_changes=OverlayLayer.CELLS in layers,  # without the questions, it shows a result
        level=options.level,
        threshold=threshold,
    )


def _layers(last: StepSnapshot, options: FigureOptions) -> frozenset[OverlayLayer]:
    """A sheet keeps the layer that it is about, and choosing what a map shows brings the map."""
    if options.layers is None:
        layers = KIND_LAYERS[options.kind]
    elif options.kind is FigureKind.STEP:
        layers = _parse_layers(options.layers)
    else:
        layers = _parse_layers(options.layers) | KIND_LAYERS[options.kind]
    if options.quantity is not None or options.level is not None:
        layers |= {OverlayLayer.HEATMAP}
    if options.kind is FigureKind.ANSWERS and (layers or options.crop):
        raise FigureError("a figure of answers shows patches, and takes no layer, map or crop")
    if OverlayLayer.LABELS in layers and not last.ground_truth:
        raise FigureError("there are no labels to draw: only a labelled photo of a project has any")
    return layers


def _parse_layers(names: Sequence[str]) -> frozenset[OverlayLayer]:
    by_name = {layer_name(layer): layer for layer in OverlayLayer}
    for name in names:
        if name not in by_name:
            raise FigureError(f"there is no layer {name}; choose {format_list([*by_name], 'or')}")
    return frozenset(by_name[name] for name in names)


def _quantity(category_names: Sequence[str], name: str) -> HeatmapQuantity | int:
    by_name = quantity_names(category_names)
    if name not in by_name:
        raise FigureError(f"there is no map of {name}; choose {format_list([*by_name], 'or')}")
    return by_name[name]
