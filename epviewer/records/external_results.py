"""What another detector found in a project's photos."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from epviewer.geometry.frame import Frame
from epviewer.records.detections import Detections
from epviewer.records.labels import Category, Label, category_indices, label_key
from epviewer.util.errors import UserError


@dataclass(frozen=True, eq=False)
class ExternalDetections:
    frame: Frame
    detections: Detections


@dataclass(frozen=True, eq=False)
class ExternalResults:
    path: Path
    labels: tuple[str, ...]  # its own categories
    photos: Mapping[str, ExternalDetections]  # by their names in the project
    problems: list[str]  # one line for each entry that was set aside

    def detections_for(
        self, name: str, frame: Frame, categories: Sequence[Category | Label]
    ) -> Detections:
        if name not in self.photos:
            raise UserError(f"{self.path.name} does not have this photo")
        if (theirs := self.photos[name].frame) != frame:
            sizes = f"{theirs.width} by {theirs.height}, not {frame.width} by {frame.height}"
            raise UserError(f"{self.path.name} has this photo at {sizes}")
        return remap_categories(self.photos[name].detections, self.labels, categories)


def remap_categories(
    found: Detections, labels: Sequence[str], categories: Sequence[Category | Label]
) -> Detections:
    """Into other categories, by name or synonym. What has no place among them is left out."""
    known = category_indices(categories)
    numbers = np.array([known.get(label_key(label), -1) for label in labels], int)[found.categories]
    return replace(found, categories=numbers).select(numbers >= 0)
