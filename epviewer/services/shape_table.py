"""A project's shapes as a table of measures, for sorting and counting hundreds of thousands."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, cast

import numpy as np
import pydantic_core
from numpy.typing import NDArray

from epviewer.geometry.arrays import Bools, Floats, Ints
from epviewer.geometry.outline_forms import measure_forms, rims_through
from epviewer.records.labels import SCORE_ATTRIBUTE, ShapeKind
from epviewer.store.bulk_reading import ShapeRow, scan_shapes
from epviewer.store.connections import DamagedProjectError
from epviewer.store.project import Project
from epviewer.util.errors import cause
from epviewer.util.progress import ProgressCallback

Texts = NDArray[np.object_]

NEIGHBOUR_COUNT = 5  # with which a shape is compared, among its label's and among the others'
MAX_REFERENCES = 4000  # of either, among which those are looked for
MIN_SPREAD = 0.01  # of a feature


@dataclass(frozen=True, eq=False)
class ShapeTable:
    """Each array has a row for each shape."""

    ids: Texts
    photos: Texts
    splits: Texts
    labels: Texts
    is_draft: Bools
    is_box: Bools
    scores: Floats  # NaN where there is none
    areas: Floats  # in square pixels
    features: Floats  # (shapes, 6): its form, and last the logarithm of its share of the photo

    def __len__(self) -> int:
        return len(self.ids)

    def select(self, rows: Bools | Ints) -> "ShapeTable":
        """The rows at these indices, or under this mask."""
        return ShapeTable(**{field.name: getattr(self, field.name)[rows] for field in fields(self)})

    def is_shown(self, draft_threshold: float) -> Bools:
        """Which shapes are no faint drafts."""
        return ~(self.is_draft & (self.scores < draft_threshold))


def read_shape_table(
    project: Project, label: str | None, on_progress: ProgressCallback, sample_size: int = 0
) -> ShapeTable:
    """Measure one label's shapes, or all. `sample_size` is as for `scan_shapes`."""
    tables = [_measure([])]
    for rows in scan_shapes(project, label, on_progress, sample_size):
        try:
            tables.append(_measure(rows))
        except (ValueError, TypeError) as error:
            reason = f"the shapes are damaged: {cause(error)}"
            raise DamagedProjectError(project.path, reason) from error
    columns = {
        field.name: np.concatenate([getattr(table, field.name) for table in tables])
        for field in fields(ShapeTable)
    }
    return ShapeTable(**columns)


def measure_oddness(own: Floats, others: Floats) -> Floats:
    """How unlike its label each shape is, from its features and those of other labels' shapes.

    It is the distance to the nearest shapes of its own label over that to the nearest of the
    others. With too few others, it is the first distance alone.
    """
    if len(own) < 2:
        return np.zeros(len(own))
    spreads = np.maximum(np.vstack([own, others]).std(axis=0), MIN_SPREAD)
    queries = own / spreads
    stride = len(own) // MAX_REFERENCES + 1
    distances = _nearest_distances(queries, queries[::stride], NEIGHBOUR_COUNT + 1)
    is_reference = np.arange(len(own)) % stride == 0  # then the nearest is the shape itself
    oddness = np.where(is_reference, distances[:, 1:].mean(axis=1), distances[:, :-1].mean(axis=1))
    if len(others) < NEIGHBOUR_COUNT:
        return np.asarray(oddness)
    to_others = _nearest_distances(queries, others / spreads, NEIGHBOUR_COUNT).mean(axis=1)
    return np.asarray(oddness / np.maximum(to_others, MIN_SPREAD))


def _nearest_distances(queries: Floats, references: Floats, count: int) -> Floats:
    from scipy.spatial import KDTree  # which the window starts without

    distances, _ = KDTree(references).query(queries, k=min(count, len(references)))
    return np.asarray(distances)


def _measure(rows: Sequence[ShapeRow]) -> ShapeTable:
    parts_by_shape = _outlines(rows)
    starts = np.cumsum([0, *map(len, parts_by_shape)])[:-1]
    forms = measure_forms([part for parts in parts_by_shape for part in parts], starts)
    photo_areas = np.array([row.width * row.height for row in rows], float)
    shares = np.maximum(forms.areas, 1) / photo_areas
    return ShapeTable(
        ids=np.array([row.id for row in rows], object),
        photos=np.array([row.photo for row in rows], object),
        splits=np.array([row.split for row in rows], object),
        labels=np.array([row.label for row in rows], object),
        is_draft=np.array([row.draft for row in rows], bool),
        is_box=np.array([row.kind == ShapeKind.BOX for row in rows], bool),
        scores=np.array([_score_in(row.attributes) for row in rows], float),
        areas=forms.areas,
        features=np.column_stack([forms.features, np.log(shares)]),
    )


def _outlines(rows: Sequence[ShapeRow]) -> list[Any]:
    """Each shape's outlines, as lists of points. A line or a point has no area in them."""
    parts_by_shape = pydantic_core.from_json(f"[{','.join(row.parts for row in rows)}]")
    ellipses = []
    for index, row in enumerate(rows):
        parts = parts_by_shape[index]
        if row.kind == ShapeKind.BOX:
            (x0, y0), (x1, y1) = parts[0]
            parts_by_shape[index] = [[(x0, y0), (x1, y0), (x1, y1), (x0, y1)]]
        elif row.kind == ShapeKind.ELLIPSE:
            ellipses.append(index)
        elif row.kind != ShapeKind.POLYGON:
            parts_by_shape[index] = [part + part[::-1] for part in parts]
    if ellipses:
        rims = rims_through(np.array([parts_by_shape[index][0] for index in ellipses], float))
        for index, rim in zip(ellipses, rims.tolist(), strict=True):
            parts_by_shape[index] = [rim]
    return list(parts_by_shape)


def _score_in(attributes: str) -> float:
    score = json.loads(attributes).get(SCORE_ATTRIBUTE) if SCORE_ATTRIBUTE in attributes else None
    is_number = isinstance(score, int | float) and not isinstance(score, bool)
    return cast(float, score) if is_number else np.nan
