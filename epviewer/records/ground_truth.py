"""Labelled photos in a model's terms: its categories, and the unit square."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from epviewer.geometry import boxes, matching
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.geometry.frame import Frame
from epviewer.photos.decoder import read_photo, size_mismatch_message
from epviewer.records.completeness import IncompleteLabels
from epviewer.records.labels import Category, Label, LabelledPhoto, category_indices, label_key
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback


@dataclass(frozen=True, eq=False)
class GroundTruth:
    path: Path
    frame: Frame
    boxes: Floats  # of the objects, clipped to the photo
    categories: Ints
    is_ignored: Bools  # ignored objects and crowds: neither positives nor background
    is_crowd: Bools
    is_complete: Bools  # by category: whether every such object in the photo has a label
    tables: tuple[Floats, ...] | None  # polygons; None where tables were not labelled

    @property
    def certain_objects(self) -> tuple[Floats, Ints]:
        """Boxes and categories of the objects that are not in doubt."""
        return self.boxes[~self.is_ignored], self.categories[~self.is_ignored]

    @property
    def is_unscored(self) -> Bools:
        """Objects that are no misses, and to find which is no false alarm."""
        return np.asarray(
            self.is_ignored | (boxes.longest_side(self.boxes) < matching.MIN_OBJECT_SIDE)
        )

    def match_detections(
        self, category: int, found: Floats, agreement: matching.OverlapMeasure, ignored: Bools
    ) -> tuple[Ints, Bools]:
        """For a category's boxes, the best first: the object that each hits or -1, and which count.

        A box that only matches an `ignored` object, or lies in a crowd, is no false alarm.
        """
        own = np.flatnonzero(self.categories == category)
        hit, counts = matching.assign_detections(agreement(found, self.boxes[own]), ignored[own])
        crowded = matching.is_in_crowd(found, self.boxes[own[self.is_crowd[own]]])
        return np.append(own, -1)[hit], (hit >= 0) | counts & ~crowded

    def is_presence_known(self, squares: Floats) -> Bools:
        """Whether the labels settle each category's presence in each square."""
        of_category = self.categories[:, None] == np.arange(len(self.is_complete))
        held = boxes.contains(squares[:, None], self.boxes[None])
        touched = boxes.covered_share(self.boxes[None], squares[:, None]) > 0
        in_doubt = (held & self.is_ignored | touched & self.is_crowd) @ of_category
        return np.asarray((held & ~self.is_ignored) @ of_category | self.is_complete & ~in_doubt)


def object_counts(examples: Sequence[GroundTruth]) -> Ints:
    """By category, without the doubtful ones."""
    categories = np.concatenate([example.certain_objects[1] for example in examples])
    return np.bincount(categories, minlength=len(examples[0].is_complete))


def complete_object_counts(examples: Sequence[GroundTruth]) -> Ints:
    """As `object_counts`, but a category counts only where its labels are complete."""
    counts = [object_counts([example]) * example.is_complete for example in examples]
    return np.asarray(np.sum(counts, axis=0))


def unlabelled_categories(examples: Sequence[GroundTruth], category_count: int) -> Bools:
    """By category: whether no photo has complete labels for it."""
    labelled = np.zeros(category_count, bool)
    for example in examples:
        labelled |= example.is_complete
    return ~labelled


class LabelMap:
    """From the labels of a project or a file to a model's categories and its table.

    A label counts as what any of its synonyms names. What none of the `labels` names was never
    looked for, so it is unlabelled in every photo, and not absent. With no `labels` given, all
    were looked for.
    """

    def __init__(
        self,
        categories: Sequence[Category | Label],
        table_labels: Sequence[str],
        labels: Sequence[Label] = (),
    ) -> None:
        self._table = len(categories)  # it is numbered after them
        known = dict.fromkeys(map(label_key, table_labels), self._table)
        known |= category_indices(categories)
        self.labels = [label for label in labels if label.keys & known.keys()]  # that matter
        self._numbers = dict(known)
        for label in self.labels:
            meant = min(label.keys & known.keys())
            self._numbers.setdefault(label_key(label.name), known[meant])
        self._looked_for = np.full(self._table + 1, not labels)
        for label in self.labels:
            self._looked_for[self._numbers[label_key(label.name)]] = True

    def ground_truth(self, photo: LabelledPhoto) -> GroundTruth:
        complete = self._looked_for.copy()
        for name in self._unlabelled_in(photo):
            if (number := self._number_of(name)) is not None:
                complete[number] = False

        shapes = [shape for shape in photo.shapes if shape.is_closed and not shape.draft]
        tops = [shape for shape in shapes if self._number_of(shape.label) == self._table]
        objects = [s for s in shapes if self._number_of(s.label) not in (None, self._table)]
        frame = photo.frame
        unit = frame.to_unit(np.reshape([shape.box for shape in objects], (-1, 4)))
        unit = boxes.intersection(unit, frame.photo_box)
        seen = boxes.area(unit) > 0
        objects = list(compress(objects, seen))
        tables = tuple(frame.to_unit(part) for shape in tops for part in shape.outlines)
        return GroundTruth(
            path=photo.path,
            frame=frame,
            boxes=unit[seen],
            categories=np.array([self._number_of(shape.label) for shape in objects], int),
            is_ignored=np.array([shape.is_ignored or shape.is_crowd for shape in objects], bool),
            is_crowd=np.array([shape.is_crowd for shape in objects], bool),
            is_complete=complete[: self._table],
            tables=tables if complete[self._table] else None,
        )

    def _unlabelled_in(self, photo: LabelledPhoto) -> Collection[str]:
        """Of thousands of labels, only the few that matter are looked up."""
        if self.labels and isinstance(photo.unlabelled, IncompleteLabels):
            return [label.name for label in self.labels if label.name in photo.unlabelled]
        return photo.unlabelled

    def _number_of(self, name: str) -> int | None:
        return self._numbers.get(label_key(name))


def to_ground_truth(
    photo: LabelledPhoto,
    categories: Sequence[Category | Label],
    table_labels: Sequence[str],
    labels: Sequence[Label] = (),
) -> GroundTruth:
    """For a single photo. See `LabelMap`."""
    return LabelMap(categories, table_labels, labels).ground_truth(photo)


def filter_readable(
    photos: Sequence[LabelledPhoto], report: ProgressCallback
) -> tuple[list[LabelledPhoto], list[str]]:
    """Those that decode at their labelled size, and a line for each of the others."""
    good = []
    problems = []
    for number, photo in enumerate(photos):
        report("Checking the photos", number, len(photos))
        try:
            frame = read_photo(photo.path).frame
        except UserError as error:
            problems.append(str(error))
            continue
        if frame == photo.frame:
            good.append(photo)
        else:
            problems.append(size_mismatch_message(photo.path, frame, photo.frame))
    if problems and not good:
        raise UserError(f"{problems[0]}; no other photo can be used either: is --images right?")
    return good, problems
