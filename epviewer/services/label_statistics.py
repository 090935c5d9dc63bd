"""How many shapes each label has in each split, and how large they are."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from epviewer.services.shape_table import ShapeTable, read_shape_table
from epviewer.store.project import Project
from epviewer.util.progress import ProgressCallback

# COCO's classes of size: the side, in pixels, of a square of the same area.
MAX_SMALL_SIZE = 32
MAX_MEDIUM_SIZE = 96
SIZE_PERCENTILES = 5, 50, 95

GroupKey = tuple[str | None, str | None]  # a label and a split. None stands for all


@dataclass(frozen=True)
class ShapeStatistics:
    """Of some shapes. Only `draft_count` is about drafts."""

    photo_count: int
    shape_count: int
    draft_count: int
    box_count: int  # shapes that are no more than a box
    small_count: int
    medium_count: int
    large_count: int
    # The SIZE_PERCENTILES of the square root of the area, in pixels. Empty with no shapes.
    sizes: tuple[float, ...]


@dataclass(frozen=True)
class StatisticsQuery:
    """Asks for the statistics of a whole project."""

    draft_threshold: float  # the score from which drafts count

    def read(
        self, project: Project, on_progress: ProgressCallback
    ) -> dict[GroupKey, ShapeStatistics]:
        """The statistics of each label in each split that has any, and of all together."""
        table = read_shape_table(project, None, on_progress)
        table = table.select(table.is_shown(self.draft_threshold))
        rows_by_pair = defaultdict(list)
        for row, pair in enumerate(zip(table.labels, table.splits, strict=True)):
            rows_by_pair[pair].append(row)
        rows_by_group = defaultdict[GroupKey, list[int]](list)
        for (label, split), rows in rows_by_pair.items():
            for key in ((label, split), (label, None), (None, split), (None, None)):
                rows_by_group[key] += rows
        return {key: _summarise(table, rows) for key, rows in rows_by_group.items()}


def _summarise(table: ShapeTable, all_rows: list[int]) -> ShapeStatistics:
    rows = np.array(all_rows)
    rows = rows[~table.is_draft[rows]]
    sizes = np.sqrt(table.areas[rows])
    classes = np.digitize(sizes, [MAX_SMALL_SIZE, MAX_MEDIUM_SIZE])
    small_count, medium_count, large_count = np.bincount(classes, minlength=3).tolist()
    return ShapeStatistics(
        photo_count=len(set(table.photos[rows])),
        shape_count=len(rows),
        draft_count=len(all_rows) - len(rows),
        box_count=int(table.is_box[rows].sum()),
        small_count=small_count,
        medium_count=medium_count,
        large_count=large_count,
        sizes=tuple(np.percentile(sizes, SIZE_PERCENTILES).tolist()) if len(rows) else (),
    )
