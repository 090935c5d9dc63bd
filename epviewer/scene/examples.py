"""Labelled photos in a model's terms: its categories, and the unit square."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from epviewer.geometry import boxes, matching
from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.geometry.frame import Frame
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


def as_example(
    photo: LabelledPhoto,
    categories: Sequence[Category | Label],
    table_labels: Sequence[str],
    labels: Sequence[Label] = (),
) -> Example:
    """One of a project's `labels` counts as what any of its synonyms names."""
    numbers, table_keys = category_numbers(categories), set(map(label_key, table_labels))
    for label in labels:
        for key in sorted(label.keys & numbers.keys()):
            numbers.setdefault(label_key(label.name), numbers[key])
        if label.keys & table_keys:
            table_keys.add(label_key(label.name))
    frame = photo.frame
    unlabelled = {label_key(label) for label in photo.unlabelled}
    open_categories = [numbers[key] for key in unlabelled & numbers.keys()]

    shapes = [shape for shape in photo.shapes if shape.closed and not shape.draft]
    objects = [shape for shape in shapes if label_key(shape.label) in numbers]
    unit = frame.to_unit(np.reshape([shape.box for shape in objects], (-1, 4)))
    unit = boxes.intersection(unit, frame.photo_box)
    seen = boxes.area(unit) > 0
    objects = [shape for shape, visible in zip(objects, seen, strict=True) if visible]

    tables = tuple(
        frame.to_unit(part)
        for shape in shapes
        if label_key(shape.label) in table_keys
        for part in shape.outlines
    )
    return Example(
        photo.path,
        frame,
        unit[seen],
        np.array([numbers[label_key(shape.label)] for shape in objects], int),
        np.array([shape.ignored or shape.crowd for shape in objects], bool),
        np.array([shape.crowd for shape in objects], bool),
        ~np.isin(np.arange(len(categories)), open_categories),
        None if unlabelled & table_keys else tables,
    )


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
