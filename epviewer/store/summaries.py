"""Enough about each photo to list, filter and sort it. Of the shapes, only indexes are read."""

import json
from array import array
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import sqlalchemy as sa

from epviewer.records.labels import SCORE_ATTRIBUTE
from epviewer.records.photo_summary import PhotoSummary
from epviewer.store import schema
from epviewer.store.plane_fits import parse_state
from epviewer.store.writing import in_batches


def read_summaries(
    connection: sa.Connection, names: Collection[str] | None, draft_threshold: float
) -> dict[str, PhotoSummary]:
    """A summary of each photo that has an entry, or only of those with these names."""

    def rows(query: Any) -> Iterator[Any]:
        """The photo's name must be the query's first column."""
        if names is None:
            yield from connection.execute(query).all()
            return
        for batch in in_batches(list(names)):
            yield from connection.execute(query.where(query.selected_columns[0].in_(batch))).all()

    photos = schema.photos.c
    shapes = schema.shapes.c
    planes = schema.planes.c
    summaries: dict[str, PhotoSummary] = defaultdict(PhotoSummary)
    for path, split, done in rows(sa.select(photos.path, photos.split, photos.done)):
        summaries[path] = PhotoSummary(split=split, done=done)
    for (path,) in rows(sa.select(schema.sketches.c.photo)):
        summaries[path].has_sketch = True

    with_fits = schema.planes.outerjoin(schema.plane_fits)
    states = sa.select(planes.photo, planes.draft, schema.plane_fits.c.state).select_from(with_fits)
    for path, is_draft, state in rows(states):
        summaries[path].plane_state = parse_state(state)
        summaries[path].is_plane_draft = is_draft

    by_label = sa.select(shapes.photo, shapes.label, sa.func.count()).where(~shapes.draft)
    for path, label, count in rows(by_label.group_by(shapes.photo, shapes.label)):
        summaries[path].shape_counts[label] = count
    boxes = sa.select(shapes.photo, sa.func.count()).where(schema.IS_ACCEPTED_BOX)
    for path, count in rows(boxes.group_by(shapes.photo)):
        summaries[path].box_count = count

    for (path,) in rows(sa.select(schema.draftings.c.photo)):
        summaries[path].is_drafted = True
        summaries[path].doubt = 0.0
    for path, scores_json in rows(_scores_query()):
        values = json.loads(scores_json)
        scores = sorted([value for value in values if type(value) in (int, float)])
        summary = summaries[path]
        summary.draft_scores = array("d", scores)  # a quarter of a list's memory
        summary.unscored_draft_count = len(values) - len(scores)
        summary.count_drafts_from(draft_threshold)
        summary.doubt = sum([0.5 - abs(score - 0.5) for score in scores if 0 < score < 1], 0.0)
    return dict(summaries)


def _scores_query() -> sa.Select[Any]:
    """Each photo with drafts, and a JSON array of their scores, with null for those without."""
    shapes = schema.shapes.c
    is_json = sa.func.json_valid(shapes.attributes) == 1  # Python writes NaN, which is no JSON
    score = sa.case((is_json, sa.func.json_extract(shapes.attributes, f"$.{SCORE_ATTRIBUTE}")))
    query = sa.select(shapes.photo, sa.func.json_group_array(score))
    return query.where(schema.IS_DRAFT).group_by(shapes.photo)
