"""Which of a photo's shapes are tables, and which are objects of a known size."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from epviewer.geometry import boxes
from epviewer.records.labels import Category, Label, Shape, ShapeKind, category_indices, label_key
from epviewer.util.files import resource_path

if TYPE_CHECKING:
    from epviewer.priors.parameters import PriorParameters


def table_label_names(labels: Iterable[Label]) -> set[str]:
    """The names of those of a project's labels that mean a table."""
    return {label.name for label in labels if label.keys & _table_keys()}


@cache
def _table_keys() -> frozenset[str]:
    """Read apart from the other priors, whose checking would slow the window's first photo."""
    names = json.loads(resource_path("priors.json").read_bytes())["table_labels"]
    return frozenset(map(label_key, names))


def known_names(labels: Sequence[Label], priors: PriorParameters) -> dict[str, str]:
    """For each label that the priors know only by a synonym, as after renaming, that synonym."""
    known_keys = {*category_indices(priors.categories), *map(label_key, priors.table_labels)}
    new_names = {}
    for label in labels:
        if label_key(label.name) in known_keys:
            continue
        if known_synonyms := label.keys & known_keys:
            new_names[label.name] = min(known_synonyms)
    return new_names


def canonicalise_labels(
    shapes: Sequence[Shape], labels: Sequence[Label], priors: PriorParameters
) -> list[Shape]:
    """The shapes, each under a name that the priors know, where its label has such a synonym."""
    new_names = known_names(labels, priors)
    return [
        replace(shape, label=new_names[shape.label]) if shape.label in new_names else shape
        for shape in shapes
    ]


def is_table(shape: Shape, priors: PriorParameters) -> bool:
    return label_key(shape.label) in map(label_key, priors.table_labels)


def shape_category(shape: Shape, priors: PriorParameters) -> Category | None:
    """The category that the shape's label names, if any."""
    index = category_indices(priors.categories).get(label_key(shape.label))
    return None if index is None else priors.categories[index]


def is_single_object(shape: Shape) -> bool:
    """Whether it encloses one thing that counts."""
    return shape.is_closed and not (shape.is_ignored or shape.is_crowd)


def main_top(tables: Iterable[Shape], with_drafts: bool) -> Shape | None:
    """The largest of some tables that is more than a box. A draft yields to an accepted one."""
    outlined = [
        shape
        for shape in tables
        if is_single_object(shape) and shape.kind is not ShapeKind.BOX
        if with_drafts or not shape.draft
    ]
    return max(
        outlined, key=lambda shape: (not shape.draft, boxes.area(shape.extent)), default=None
    )
