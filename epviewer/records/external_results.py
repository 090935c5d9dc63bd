"""What another detector found in a project's photos."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from pathlib import Path

import numpy as np

from epviewer.geometry.arrays import Bools, Ints
from epviewer.geometry.frame import Frame
from epviewer.records.detections import Detections
from epviewer.records.findings import PhotoFindings, Segmentation
from epviewer.records.labels import Category, Label, category_indices, label_key
from epviewer.util.errors import UserError


@dataclass(frozen=True, eq=False)
class ExternalDetections:
    """One photo's detections, with the size of the photo that they were made for."""

    frame: Frame
    detections: Detections
    segmentations: tuple[Segmentation | None, ...]  # one for each detection
    top: Segmentation | None  # of the table, as an image's `table` gives it


@dataclass(frozen=True, eq=False)
class ExternalResults:
    """The content of another detector's results file."""

    path: Path
    labels: tuple[str, ...]  # its own categories: those of which it has any detection
    photos: Mapping[str, ExternalDetections]  # by their names in the project
    problems: list[str]  # one line for each entry that was skipped

    def check_has_photo(self, name: str, frame: Frame) -> None:
        """Raise UserError if the file lacks the photo, or has it at another size than `frame`."""
        if name not in self.photos:
            raise UserError(f"{self.path.name} does not have this photo")
        file_frame = self.photos[name].frame
        if file_frame != frame:
            sizes = (
                f"{file_frame.width} by {file_frame.height}, not {frame.width} by {frame.height}"
            )
            raise UserError(f"{self.path.name} has this photo at {sizes}")

    def findings_for(
        self,
        name: str,
        frame: Frame,
        categories: Sequence[Category | Label],
        table_labels: Sequence[str] = (),
    ) -> PhotoFindings:
        """A photo's detections, in these categories. It raises as `check_has_photo` does.

        A category of which the file has no detection in any photo is one that it cannot find.
        """
        self.check_has_photo(name, frame)
        photo = self.photos[name]
        category_by_label = _category_by_label(self.labels, categories)
        segmentations = None
        if self._is_label_outlined[category_by_label >= 0].any():
            is_kept = category_by_label[photo.detections.categories] >= 0
            segmentations = tuple(compress(photo.segmentations, is_kept))
        return PhotoFindings(
            detections=remap_categories(photo.detections, self.labels, categories),
            can_find=findable_categories(self.labels, categories),
            segmentations=segmentations,
            top=self._top(photo, table_labels),
        )

    def _top(self, photo: ExternalDetections, table_labels: Sequence[str]) -> Segmentation | None:
        """The image's `table`, or else the outline of its best detection of a table."""
        if self._has_tops:
            return photo.top or ()
        table_keys = set(map(label_key, table_labels))
        is_table = np.array([label_key(label) in table_keys for label in self.labels], bool)
        if not self._is_label_outlined[is_table].any():
            return None
        tables = compress(photo.segmentations, is_table[photo.detections.categories])
        return next(filter(None, tables), ())

    @cached_property
    def _has_tops(self) -> bool:
        return any(photo.top for photo in self.photos.values())

    @cached_property
    def _is_label_outlined(self) -> Bools:
        is_outlined = np.zeros(len(self.labels), bool)
        for photo in self.photos.values():
            is_outlined[list(compress(photo.detections.categories, photo.segmentations))] = True
        return is_outlined


def remap_categories(
    detections: Detections, labels: Sequence[str], categories: Sequence[Category | Label]
) -> Detections:
    """Renumber detections from `labels` to `categories`, by name or synonym.

    Those whose label is none of the categories are left out.
    """
    new_categories = _category_by_label(labels, categories)[detections.categories]
    return replace(detections, categories=new_categories).select(new_categories >= 0)


def findable_categories(labels: Sequence[str], categories: Sequence[Category | Label]) -> Bools:
    """For each of the categories, whether a source that knows these labels can find it."""
    return np.isin(np.arange(len(categories)), _category_by_label(labels, categories))


def _category_by_label(labels: Sequence[str], categories: Sequence[Category | Label]) -> Ints:
    """The index of the category that each label names, or -1."""
    index_by_key = category_indices(categories)
    return np.array([index_by_key.get(label_key(label), -1) for label in labels], int)
