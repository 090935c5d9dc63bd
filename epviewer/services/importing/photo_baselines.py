"""An import's baselines: finding those that its photos descend from, and storing new ones."""

from collections.abc import Sequence
from dataclasses import replace

from epviewer.formats.common.label_formats import LabelFormat
from epviewer.records.labels import Shape
from epviewer.records.project import LabelBaseline
from epviewer.services.baselines import changes_to_store, has_same_labels, is_within, new_baseline
from epviewer.services.importing.baseline_matching import (
    BaselineCandidate,
    BaselineQuery,
    choose_baselines,
)
from epviewer.services.importing.context import ImportContext, PlacedPhoto


def find_ancestors(
    context: ImportContext, placed_photos: Sequence[PlacedPhoto]
) -> dict[str, BaselineCandidate]:
    """By a photo's name, the baseline of which the source's labels are a later version."""
    queries = {placed.name: _build_query(context, placed) for placed in placed_photos}
    return choose_baselines(queries, has_no_ids=LabelFormat.YOLO in context.listing.formats)


def _build_query(context: ImportContext, placed: PlacedPhoto) -> BaselineQuery:
    plan = placed.plan
    listed_photo = placed.incoming.parsed
    candidates = []
    # A detector's results and a table of homographies are no version of anything.
    if listed_photo.is_exhaustive or listed_photo.extension.baseline:
        candidates = [
            BaselineCandidate(baseline, placed.shapes, context.labels.current_name)
            for baseline in plan.baselines
            if baseline.frame == plan.entry.frame
        ]
    maker = f"import:{listed_photo.label_file.name}"
    return BaselineQuery(
        shapes=placed.shapes,
        file=context.label_file_name(placed.incoming),
        stated_id=listed_photo.extension.baseline,
        candidates=candidates,
        ids_from_same_file_name=frozenset(
            shape.id for shape in plan.shapes if shape.maker == maker
        ),
    )


def remember_import(
    context: ImportContext,
    placed: PlacedPhoto,
    shapes: Sequence[Shape],
    ancestor: LabelBaseline | None,
    is_done: bool,
) -> None:
    """Plan a baseline of what the file holds now. One that says the same is used again."""
    plan = placed.plan
    baseline = new_baseline(plan.entry.path, shapes, plan.entry.frame, is_done, context.created)
    if ancestor:
        baseline = replace(baseline, origin=ancestor.id if ancestor.exported else ancestor.origin)
        reusable = [ancestor]
    else:
        reusable = [stored for stored in plan.baselines if not stored.exported]
    for stored in reusable:
        if has_same_labels(stored, baseline):
            baseline = stored
    file = context.label_file_name(placed.incoming)
    if baseline.exported and any(is_within(file, place) for place in baseline.places):
        return  # an export has come back unchanged from where it was written
    context.add_changes(changes_to_store(baseline, file, plan.baselines))
