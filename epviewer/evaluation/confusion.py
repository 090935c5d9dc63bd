"""What the networks answered against what the labels say, by the annocell's level."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from epviewer.evaluation.trials import PhotoTrial
from epviewer.geometry import annocells, boxes, polygons, regions
from epviewer.geometry.arrays import Bools, Floats
from epviewer.records.answers import Answers
from epviewer.records.ground_truth import GroundTruth


def confusion_rows(trials: Sequence[PhotoTrial], names: Sequence[str]) -> list[dict[str, Any]]:
    scored = np.any([trial.example.is_complete for trial in trials], axis=0)
    networks: dict[
        str, tuple[Callable[[GroundTruth, Answers], tuple[Floats, Floats]], list[str]]
    ] = {
        "CatNet": (partial(_categories, scored), ["nothing", *names]),
        "ScaleNet": (
            partial(_scales, scored),
            [f"{ratio:.0%}" for ratio in annocells.SCALE_RATIOS],
        ),
        "TableNet": (_table, ["no table", "table"]),
    }
    levels = np.concatenate([annocells.LEVELS[trial.answers.cells] for trial in trials])
    rows = []
    for network, (judge, classes) in networks.items():
        judged = [judge(trial.example, trial.answers) for trial in trials]
        truths, said = (np.vstack(part) for part in zip(*judged, strict=True))
        for level in np.unique(levels):
            chosen = np.eye(len(classes))[said[levels == level].argmax(axis=1)]
            for (true, answered), cells in np.ndenumerate(truths[levels == level].T @ chosen):
                place = {"truth": classes[true], "answer": classes[answered], "cells": cells}
                rows.append({"network": network, "level": level} | place)
    return rows


# Each gives a row of weights over the true classes for every answer, and what was said. The weights
# are zero where the labels do not settle the matter.


def _categories(scored: Bools, example: GroundTruth, answers: Answers) -> tuple[Floats, Floats]:
    """A cell that holds several categories counts for the one that was named, or else for all."""
    held = (
        annocells.annobits(*example.certain_objects, len(example.is_complete))[answers.cells]
        & scored
    )
    said = answers.categories * [1, *scored]
    truths = np.column_stack([~held.any(axis=1), held])
    named = truths & (said.argmax(axis=1)[:, None] == np.arange(truths.shape[1]))
    truths = np.where(named.any(axis=1, keepdims=True), named, truths)
    settled = np.asarray(
        example.is_presence_known(annocells.BOXES[answers.cells])[:, scored].all(axis=1)
    )
    return settled[:, None] * truths / truths.sum(axis=1, keepdims=True), said


def _scales(scored: Bools, example: GroundTruth, answers: Answers) -> tuple[Floats, Floats]:
    held = annocells.containment(example.certain_objects[0])[answers.cells]
    ratios = held @ boxes.longest_side(example.certain_objects[0]) / np.maximum(held.sum(axis=1), 1)
    nearest = annocells.scale_proportions(ratios / annocells.SIDES[answers.cells]).argmax(axis=1)
    truths = np.eye(len(annocells.SCALE_RATIOS))[nearest]
    return truths * held.any(axis=1, keepdims=True) * example.is_complete[
        scored
    ].all(), answers.scales


def _table(example: GroundTruth, answers: Answers) -> tuple[Floats, Floats]:
    """A cell is table if half of what it shows is."""
    shown = regions.visible_boxes(example.frame)[answers.cells]
    is_table = polygons.covered_share(shown, example.tables or ()) >= 0.5
    truths = np.column_stack([~is_table, is_table]) * float(example.tables is not None)
    return truths, np.column_stack([1 - answers.table, answers.table])
