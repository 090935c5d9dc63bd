"""Labelled photos in a model's terms: its categories, and the unit square."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from epviewer.geometry import boxes, matching
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.geometry.frame import Frame
from epviewer.scene.completeness import AllBut
from epviewer.scene.errors import UserError
from epviewer.scene.labels import Category, Label, LabelledPhoto, category_numbers, label_key
from epviewer.scene.photo import read_photo, size_mismatch
from epviewer.scene.progress import Report


@dataclass(frozen=True, eq=False)
class Example:
    path: Path
    frame: Frame
    boxes: Floats  # of the objects, clipped to the photo
    categories: Ints
    doubtful: Bools  # ignored objects and crowds: neither positives nor background
    crowds: Bools
    labelled: Bools  # by category: whether every such object in the photo has a label
    tables: tuple[Floats, ...] | None  # polygons; None where tables were not labelled

    @property
    def sure(self) -> tuple[Floats, Ints]:
        """Boxes and categories of the objects that are not in doubt."""
        return self.boxes[~self.doubtful], self.categories[~self.doubtful]

    @property
    def unscored(self) -> Bools:
        """Objects that are no misses, and to find which is no false alarm."""
        return np.asarray(self.doubtful | (boxes.longest_side(self.boxes) < matching.SMALLEST))

    def matched(
        self, category: int, found: Floats, agreement: matching.Agreement, ignored: Bools
    ) -> tuple[Ints, Bools]:
        """For a category's boxes, the best first: the object that each hits or -1, and which count.

        A box that only matches an `ignored` object, or lies in a crowd, is no false alarm.
        """
        own = np.flatnonzero(self.categories == category)
        hit, counts = matching.assigned(agreement(found, self.boxes[own]), ignored[own])
        crowded = matching.in_crowd(found, self.boxes[own[self.crowds[own]]])
        return np.append(own, -1)[hit], (hit >= 0) | counts & ~crowded

    def known(self, squares: Floats) -> Bools:
        """Whether the labels settle each category's presence in each square."""
        of_category = self.categories[:, None] == np.arange(len(self.labelled))
        held = boxes.contains(squares[:, None], self.boxes[None])
        touched = boxes.covered_share(self.boxes[None], squares[:, None]) > 0
        in_doubt = (held & self.doubtful | touched & self.crowds) @ of_category
        return np.asarray((held & ~self.doubtful) @ of_category | self.labelled & ~in_doubt)


def object_counts(examples: Sequence[Example]) -> Ints:
    """By category, without the doubtful ones."""
    categories = np.concatenate([example.sure[1] for example in examples])
    return np.bincount(categories, minlength=len(examples[0].labelled))


def complete_counts(examples: Sequence[Example]) -> Ints:
    """As `object_counts`, but a category counts only where its labels are complete."""
    counts = [object_counts([example]) * example.labelled for example in examples]
    return np.asarray(np.sum(counts, axis=0))


def never_labelled(examples: Sequence[Example], category_count: int) -> Bools:
    """By category: whether no photo has complete labels for it."""
    labelled = np.zeros(category_count, bool)
    for example in examples:
        labelled |= example.labelled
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
        known |= category_numbers(categories)
        self.labels = [label for label in labels if label.keys & known.keys()]  # that matter
        self._numbers = dict(known)
        for label in self.labels:
            meant = min(label.keys & known.keys())
            self._numbers.setdefault(label_key(label.name), known[meant])
        self._looked_for = np.full(self._table + 1, not labels)
        for label in self.labels:
            self._looked_for[self._numbers[label_key(label.name)]] = True

    def example(self, photo: LabelledPhoto) -> Example:
        complete = self._looked_for.copy()
        for name in self._unlabelled_in(photo):
            if (number := self._number_of(name)) is not None:
                complete[number] = False

        shapes = [shape for shape in photo.shapes if shape.closed and not shape.draft]
        tops = [shape for shape in shapes if self._number_of(shape.label) == self._table]
        objects = [s for s in shapes if self._number_of(s.label) not in (None, self._table)]
        frame = photo.frame
        unit = frame.to_unit(np.reshape([shape.box for shape in objects], (-1, 4)))
        unit = boxes.intersection(unit, frame.photo_box)
        seen = boxes.area(unit) > 0
        objects = list(compress(objects, seen))
        tables = tuple(frame.to_unit(part) for shape in tops for part in shape.outlines)
        return Example(
            path=photo.path,
            frame=frame,
            boxes=unit[seen],
            categories=np.array([self._number_of(shape.label) for shape in objects], int),
            doubtful=np.array([shape.ignored or shape.crowd for shape in objects], bool),
            crowds=np.array([shape.crowd for shape in objects], bool),
            labelled=complete[: self._table],
            tables=tables if complete[self._table] else None,
        )

    def _unlabelled_in(self, photo: LabelledPhoto) -> Collection[str]:
        """Of thousands of labels, only the few that matter are looked up."""
        if self.labels and isinstance(photo.unlabelled, AllBut):
            return [label.name for label in self.labels if label.name in photo.unlabelled]
        return photo.unlabelled

    def _number_of(self, name: str) -> int | None:
        return self._numbers.get(label_key(name))


def as_example(
    photo: LabelledPhoto,
    categories: Sequence[Category | Label],
    table_labels: Sequence[str],
    labels: Sequence[Label] = (),
) -> Example:
    """For a single photo. See `LabelMap`."""
    return LabelMap(categories, table_labels, labels).example(photo)


def readable(
    photos: Sequence[LabelledPhoto], report: Report
) -> tuple[list[LabelledPhoto], list[str]]:
    """Those that decode at their labelled size, and a line for each of the others."""
    good, problems = [], []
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
            problems.append(size_mismatch(photo.path, frame, photo.frame))
    if problems and not good:
        raise UserError(f"{problems[0]}; no other photo can be used either: is --images right?")
    return good, problems
