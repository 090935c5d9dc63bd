"""What the networks answered against what the labels say, by the annocell's level."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from epviewer.evaluation.trials import PhotoTrial
from epviewer.geometry import annocells, boxes, polygons, regions
from epviewer.geometry.arrays import Bools, Floats
from epviewer.records.answers import Answers
from epviewer.records.ground_truth import GroundTruth

MIN_TABLE_FRACTION = 0.5  # of what an annocell shows, for it to count as table

# Takes a photo's labels and answers. Returns weights over the true classes, and the network's
# output, both of shape (answers, classes). The weights are zero where the labels leave it open.
_Comparison = Callable[[GroundTruth, Answers], tuple[Floats, Floats]]


def confusion_rows(
    trials: Sequence[PhotoTrial], category_names: Sequence[str]
) -> list[dict[str, Any]]:
    """The confusion matrix of each network at each level, as a row for each of its entries."""
    is_scored = np.any([trial.ground_truth.is_complete for trial in trials], axis=0)
    category_classes = ["nothing", *category_names]
    scale_classes = [f"{ratio:.0%}" for ratio in annocells.SCALE_RATIOS]
    return [
        *_network_rows("CatNet", category_classes, partial(_compare_categories, is_scored), trials),
        *_network_rows("ScaleNet", scale_classes, partial(_compare_scales, is_scored), trials),
        *_network_rows("TableNet", ["no table", "table"], _compare_table, trials),
    ]


def _network_rows(
    network: str, classes: Sequence[str], compare: _Comparison, trials: Sequence[PhotoTrial]
) -> Iterator[dict[str, Any]]:
    compared = [compare(trial.ground_truth, trial.answers) for trial in trials]
    truths = np.vstack([truth for truth, _ in compared])
    outputs = np.vstack([output for _, output in compared])
    levels = np.concatenate([annocells.LEVELS[trial.answers.cells] for trial in trials])
    for level in np.unique(levels):
        at_level = levels == level
        predicted = np.eye(len(classes))[outputs[at_level].argmax(axis=1)]
        matrix = truths[at_level].T @ predicted
        for (true_class, predicted_class), cell_count in np.ndenumerate(matrix):
            yield {
                "network": network,
                "level": level,
                "truth": classes[true_class],
                "answer": classes[predicted_class],
                "cells": cell_count,
            }


def _compare_categories(
    is_scored: Bools, ground_truth: GroundTruth, answers: Answers
) -> tuple[Floats, Floats]:
    """A cell with several categories counts for the one that was predicted, or else for all."""
    object_boxes, categories = ground_truth.certain_objects
    annobits = annocells.annobits(object_boxes, categories, len(ground_truth.is_complete))
    is_present = annobits[answers.cells] & is_scored
    truths = np.column_stack([~is_present.any(axis=1), is_present])

    outputs = answers.categories * [1, *is_scored]
    is_predicted = outputs.argmax(axis=1)[:, None] == np.arange(truths.shape[1])
    correct = truths & is_predicted
    truths = np.where(correct.any(axis=1, keepdims=True), correct, truths)

    is_known = ground_truth.is_presence_known(annocells.BOXES[answers.cells])
    is_settled = np.asarray(is_known[:, is_scored].all(axis=1))
    return is_settled[:, None] * truths / truths.sum(axis=1, keepdims=True), outputs


def _compare_scales(
    is_scored: Bools, ground_truth: GroundTruth, answers: Answers
) -> tuple[Floats, Floats]:
    """The true class is the one nearest to the mean scale of the objects that a cell contains."""
    object_boxes, _ = ground_truth.certain_objects
    contains = annocells.containment(object_boxes)[answers.cells]
    mean_sides = contains @ boxes.longest_side(object_boxes) / np.maximum(contains.sum(axis=1), 1)
    ratios = mean_sides / annocells.SIDES[answers.cells]
    nearest = annocells.scale_proportions(ratios).argmax(axis=1)
    truths = np.eye(len(annocells.SCALE_RATIOS))[nearest]
    is_settled = contains.any(axis=1, keepdims=True) & ground_truth.is_complete[is_scored].all()
    return truths * is_settled, answers.scales


def _compare_table(ground_truth: GroundTruth, answers: Answers) -> tuple[Floats, Floats]:
    outputs = np.column_stack([1 - answers.table, answers.table])
    if ground_truth.tables is None:
        return np.zeros(outputs.shape), outputs
    visible_boxes = regions.visible_boxes(ground_truth.frame)[answers.cells]
    is_table = polygons.covered_share(visible_boxes, ground_truth.tables) >= MIN_TABLE_FRACTION
    return np.column_stack([~is_table, is_table]).astype(float), outputs
