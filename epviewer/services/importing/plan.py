"""Working out all that an import changes in a project. Nothing is written here."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from epviewer.records.labels import Label
from epviewer.services.importing.baseline_matching import BaselineCandidate
from epviewer.services.importing.context import ImportContext, PhotoImportPlan, PlacedPhoto
from epviewer.services.importing.photo_baselines import find_ancestors, remember_import
from epviewer.services.importing.photo_merging import merge_photo_shapes
from epviewer.services.importing.photo_state import merge_plane, merge_progress, merge_split
from epviewer.services.importing.placement import PhotoPlacer
from epviewer.services.importing.reading import IncomingLabels
from epviewer.store.edits import RecordChange, additions_of
from epviewer.store.project import Project
from epviewer.util.messages import Messages


@dataclass(frozen=True)
class ImportPlan:
    """The changes that an import makes, and all that its summary needs."""

    project: Project
    changes: list[RecordChange]
    photos: list[PhotoImportPlan]
    new_labels: list[Label]
    unpacked_photos: list[Path]  # where the project wants photos that are still inside the source
    messages: Messages
    resized_count: int  # photos that were skipped, and that `rescale` would take


def plan_import(project: Project, incoming: IncomingLabels) -> ImportPlan:
    """Map the source's labels, place its photos, and merge each into what the project has."""
    context = ImportContext(project, incoming)
    placer = PhotoPlacer(context)
    placed_photos = placer.place_all()

    # Two files for one photo may each hold a part of its labels, so neither is a new version.
    file_counts = Counter(placed.name for placed in placed_photos)
    with_one_file = [placed for placed in placed_photos if file_counts[placed.name] == 1]
    ancestors = find_ancestors(context, with_one_file)
    for placed in placed_photos:
        is_only_file = file_counts[placed.name] == 1
        _merge_photo(context, placed, ancestors.get(placed.name), is_only_file)

    photos = list(placer.plans.values())
    files = [project.absolute_path(photo.entry.path) for photo in photos]
    return ImportPlan(
        project=project,
        changes=_ordered_changes(context, photos),
        photos=photos,
        new_labels=list(context.labels.new_labels.values()),
        unpacked_photos=[file for file in files if incoming.unpacker.is_pending(file)],
        messages=context.messages,
        resized_count=incoming.resized_count + placer.resized_count,
    )


def _merge_photo(
    context: ImportContext,
    placed: PlacedPhoto,
    ancestor: BaselineCandidate | None,
    is_only_file: bool,
) -> None:
    baseline = ancestor.baseline if ancestor else None
    merged = merge_photo_shapes(context, placed, ancestor, is_only_file)
    is_done = merge_progress(context, placed, baseline)
    merge_split(context, placed, baseline)
    merge_plane(context, placed)
    if is_only_file and (ancestor or placed.incoming.parsed.is_exhaustive):
        remember_import(context, placed, merged.baseline_shapes, baseline, is_done)


def _ordered_changes(context: ImportContext, photos: list[PhotoImportPlan]) -> list[RecordChange]:
    """Labels and photos come first, since the other records refer to them."""
    changes = list(additions_of(context.labels.new_labels.values()))
    for photo in photos:
        if photo.entry != photo.old_entry:
            changes.append(RecordChange(photo.old_entry, photo.entry))
    for changes_of_type in context.changes_by_type.values():
        changes += changes_of_type
    return changes
