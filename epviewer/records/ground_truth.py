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
from epviewer.records.findings import Segmentation, segmentation_of
from epviewer.records.labels import (
    Category,
    Label,
    LabelledPhoto,
    Shape,
    ShapeKind,
    category_indices,
    label_key,
)
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback


@dataclass(frozen=True, eq=False)
class GroundTruth:
    """One photo's labelled objects, a row each, and its tables."""

    path: Path
    frame: Frame
    boxes: Floats  # (objects, 4) in the unit square, clipped to the photo
    categories: Ints
    is_ignored: Bools  # ignored objects and crowds: neither positives nor background
    is_crowd: Bools
    is_complete: Bools  # by category: whether every such object in the photo has a label
    tables: tuple[Floats, ...] | None  # polygons; None where tables were not labelled
    shape_ids: tuple[str, ...] = ()  # of each object, in its project
    segmentations: tuple[Segmentation | None, ...] = ()  # of each object; None for a mere box
    tops: tuple[tuple[Floats, ...], ...] = ()  # each outlined table's polygons, in pixels

    @property
    def certain_objects(self) -> tuple[Floats, Ints]:
        """The boxes and the categories of the objects that are not ignored."""
        return self.boxes[~self.is_ignored], self.categories[~self.is_ignored]

    @property
    def is_unscored(self) -> Bools:
        """Which objects are ignored or too small: neither missing nor finding one is an error."""
        is_too_small = boxes.longest_side(self.boxes) < matching.MIN_OBJECT_SIDE
        return np.asarray(self.is_ignored | is_too_small)

    def match_detections(
        self,
        category: int,
        detected_boxes: Floats,
        overlap: matching.OverlapMeasure,
        ignored: Bools,
    ) -> tuple[Ints, Bools]:
        """Match one category's detections, the best first, to the objects.

        Returns the index of the object that each hits, or -1, and whether each counts. One that
        only matches an `ignored` object, or lies in a crowd, does not count as a false alarm.
        """
        in_category = np.flatnonzero(self.categories == category)
        overlaps = overlap(detected_boxes, self.boxes[in_category])
        assigned, is_counted = matching.assign_detections(overlaps, ignored[in_category])
        crowds = in_category[self.is_crowd[in_category]]
        is_in_crowd = matching.is_in_crowd(detected_boxes, self.boxes[crowds])
        objects = np.append(in_category, -1)[assigned]  # so that -1 stays -1
        return objects, (assigned >= 0) | (is_counted & ~is_in_crowd)

    def is_presence_known(self, squares: Floats) -> Bools:
        """Whether the labels say if a category is in a square, shape (squares, categories)."""
        is_of_category = self.categories[:, None] == np.arange(len(self.is_complete))
        contains = boxes.contains(squares[:, None], self.boxes[None])
        touches = boxes.covered_share(self.boxes[None], squares[:, None]) > 0
        is_present = (contains & ~self.is_ignored) @ is_of_category
        is_uncertain = ((contains & self.is_ignored) | (touches & self.is_crowd)) @ is_of_category
        return np.asarray(is_present | (self.is_complete & ~is_uncertain))


def object_counts(ground_truths: Sequence[GroundTruth]) -> Ints:
    """How many objects of each category these photos have, without the ignored ones."""
    categories = np.concatenate([truth.certain_objects[1] for truth in ground_truths])
    return np.bincount(categories, minlength=len(ground_truths[0].is_complete))


def complete_object_counts(ground_truths: Sequence[GroundTruth]) -> Ints:
    """As `object_counts`, but a category counts only where its labels are complete."""
    counts = [object_counts([truth]) * truth.is_complete for truth in ground_truths]
    return np.asarray(np.sum(counts, axis=0))


def unlabelled_categories(ground_truths: Sequence[GroundTruth], category_count: int) -> Bools:
    """By category: whether no photo has complete labels for it."""
    is_labelled = np.zeros(category_count, bool)
    for truth in ground_truths:
        is_labelled |= truth.is_complete
    return ~is_labelled


class LabelMap:
    """Maps the labels of a project or a file to a model's categories and its table.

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
        self._table_index = len(categories)  # the table is numbered after the categories
        model_indices = dict.fromkeys(map(label_key, table_labels), self._table_index)
        model_indices |= category_indices(categories)
        # Only the labels that name something in the model matter.
        self.labels = [label for label in labels if label.keys & model_indices.keys()]

        self._index_by_key = dict(model_indices)
        self._was_looked_for = np.full(self._table_index + 1, not labels)
        for label in self.labels:
            shared_key = min(label.keys & model_indices.keys())
            index = self._index_by_key.setdefault(label_key(label.name), model_indices[shared_key])
            self._was_looked_for[index] = True

    def ground_truth(self, photo: LabelledPhoto) -> GroundTruth:
        """A photo's labels in the model's terms, without drafts, lines and points."""
        frame = photo.frame
        objects = []
        tables = []
        for shape in photo.shapes:
            index = self._index_of(shape.label)
            if index is None or shape.draft or not shape.is_closed:
                continue
            if index == self._table_index:
                tables.append(shape)
            else:
                objects.append(shape)

        unit_boxes = frame.to_unit(np.reshape([shape.box for shape in objects], (-1, 4)))
        unit_boxes = boxes.intersection(unit_boxes, frame.photo_box)
        is_visible = boxes.area(unit_boxes) > 0
        objects = list(compress(objects, is_visible))
        is_complete = self._completeness(photo)
        has_all_tables = is_complete[self._table_index]
        table_outlines = [frame.to_unit(part) for table in tables for part in table.outlines]
        return GroundTruth(
            path=photo.path,
            frame=frame,
            boxes=unit_boxes[is_visible],
            categories=np.array([self._index_of(shape.label) for shape in objects], int),
            is_ignored=np.array([shape.is_ignored or shape.is_crowd for shape in objects], bool),
            is_crowd=np.array([shape.is_crowd for shape in objects], bool),
            is_complete=is_complete[: self._table_index],
            tables=tuple(table_outlines) if has_all_tables else None,
            shape_ids=tuple(shape.id for shape in objects),
            segmentations=tuple(map(segmentation_of, objects)),
            tops=_tops(photo, tables if has_all_tables else []),
        )

    def _completeness(self, photo: LabelledPhoto) -> Bools:
        """For each category, and then the table: whether its labels are complete in the photo."""
        is_complete = self._was_looked_for.copy()
        for name in self._unlabelled_in(photo):
            index = self._index_of(name)
            if index is not None:
                is_complete[index] = False
        return is_complete

    def _unlabelled_in(self, photo: LabelledPhoto) -> Collection[str]:
        """The photo's incomplete labels. Of thousands, only the few that matter are looked up."""
        if self.labels and isinstance(photo.unlabelled, IncompleteLabels):
            return [label.name for label in self.labels if label.name in photo.unlabelled]
        return photo.unlabelled

    def _index_of(self, name: str) -> int | None:
        return self._index_by_key.get(label_key(name))


def _tops(photo: LabelledPhoto, tables: Sequence[Shape]) -> tuple[tuple[Floats, ...], ...]:
    """The tables that are outlined, or else the corners that the user has marked of one."""
    outlined = [
        table.outlines
        for table in tables
        if table.kind is not ShapeKind.BOX and not (table.is_crowd or table.is_ignored)
    ]
    plane = photo.plane
    if not outlined and plane and plane.corners and plane.is_table:
        outlined.append((np.array(plane.corners),))
    return tuple(outlined)


def to_ground_truth(
    photo: LabelledPhoto,
    categories: Sequence[Category | Label],
    table_labels: Sequence[str],
    labels: Sequence[Label] = (),
) -> GroundTruth:
    """One photo's labels in a model's terms. For many photos, build a `LabelMap` once."""
    return LabelMap(categories, table_labels, labels).ground_truth(photo)


def filter_readable(
    photos: Sequence[LabelledPhoto], on_progress: ProgressCallback
) -> tuple[list[LabelledPhoto], list[str]]:
    """The photos that decode at their labelled size, and a line for each of the others."""
    readable = []
    problems = []
    for index, photo in enumerate(photos):
        on_progress("Checking the photos", index, len(photos))
        try:
            frame = read_photo(photo.path).frame
        except UserError as error:
            problems.append(str(error))
            continue
        if frame == photo.frame:
            readable.append(photo)
        else:
            problems.append(size_mismatch_message(photo.path, frame, photo.frame))
    if problems and not readable:
        raise UserError(f"{problems[0]}; no other photo can be used either: is --images right?")
    return readable, problems
