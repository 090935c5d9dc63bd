"""Making a new project from a damaged one, out of its backups and what can still be read."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from epviewer.outputs.project_files import PROJECT_SUFFIX
from epviewer.records.labels import Label, PlaneAnnotation, Shape, resolve_labels
from epviewer.records.project import CompleteLabel, Drafting, PhotoEntry, SavedRun
from epviewer.store import schema
from epviewer.store.backups import Backup, list_backups, project_of_backup
from epviewer.store.edits import Edit
from epviewer.store.format_versions import check_format_version
from epviewer.store.history.stored_history import RECORD_NOUNS, HistoryStep
from epviewer.store.photo_files import read_photo_entry
from epviewer.store.project import check_path_is_free, write_project
from epviewer.store.recovery.recovered_state import (
    RecoveredRecord,
    RecoveredState,
    merge_salvaged_file,
)
from epviewer.store.recovery.salvage import SalvagedFile, format_1_root_pages, read_committed_bytes
from epviewer.store.schema import TABLES, record_key
from epviewer.util.errors import UserError
from epviewer.util.garbage_collection import gc_paused
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_count, format_list

MAX_NAMED_PHOTOS = 5  # photos in one line

SalvagedBackups = list[tuple[Backup, SalvagedFile]]  # the newest first

# The types of record that belong to a photo.
_PHOTO_RECORD_TYPES = [record_type for record_type, table in TABLES.items() if "photo" in table.c]
_HISTORY_TABLES = (schema.history_steps, schema.history_parts, schema.renames)


@dataclass(frozen=True)
class RestoreResult:
    """What to tell the user about a restored project."""

    summary: str
    notes: list[str]  # what is missing or may be


def restore_project(path: Path, out: Path, on_progress: ProgressCallback) -> RestoreResult:
    """Make the project `out` from `path`: a project, or one of its backups to go back to.

    No existing file is changed.
    """
    if out.suffix.lower() != PROJECT_SUFFIX:
        raise UserError(f"{out}: a new project's name must end in {PROJECT_SUFFIX}")
    check_path_is_free(out)
    if not os.path.lexists(path) and not list_backups(path):
        raise UserError(f"{path}: no such project, and no backups of one")
    folder = (project_of_backup(path) or path).resolve().parent
    with gc_paused():
        on_progress("Reading the project and its backups", 0, 0)
        file, backups = _salvage_with_backups(path)
        backed_up = RecoveredState()
        for _, earlier in reversed(backups):
            backed_up = merge_salvaged_file(backed_up, earlier)
        state = merge_salvaged_file(backed_up, file)
        if not any(state.records.values()) and not file.is_intact and not backups:
            raise UserError(f"{path}: nothing of a project can be read in it, and it has no backup")

        notes = list(_describe_losses(state, file, backups))
        notes += _repair_references(state, file, folder)
        notes += _reopen_photos_that_lost_shapes(state, file, backed_up)
        if not notes:
            notes.append("nothing is missing: every record could be read")
        notes += _note_earlier_project(path, file)

        on_progress("Writing the new project", 0, 0)
        records = [record for record_type in TABLES for record in state.records_of(record_type)]
        write_project(out, records, _recovered_history(state), folder)
    shapes = format_count(len(state.records[Shape]), "shape")
    photos = format_count(len(state.records[PhotoEntry]), "photo")
    return RestoreResult(summary=f"{out}: restored {shapes} on {photos}", notes=notes)


def _salvage_with_backups(path: Path) -> tuple[SalvagedFile, SalvagedBackups]:
    """The file, and if it is damaged its backups from the newest back to an intact one."""
    content = read_committed_bytes(path)
    file = SalvagedFile(content, format_1_root_pages())
    if file.format_version and file.format_version.isdigit():
        check_format_version(file.format_version, path)
    if file.is_intact and file.has_all_root_pages:
        return file, []
    backups = _salvage_backups(path, file.identity)
    if backups and not file.has_all_root_pages:
        _, newest = backups[0]  # it knows where all the tables begin
        file = SalvagedFile(content, newest.root_pages)
    return file, backups


def _salvage_backups(path: Path, identity: str | None) -> SalvagedBackups:
    """With no `identity`, the project is taken to be the one that was last backed up."""
    candidates = list_backups(path)
    if not identity:
        identity = next((backup.series for backup in candidates if backup.is_routine), None)
    backups = []
    for backup in candidates:
        if backup.is_routine and backup.series != identity:
            continue
        with suppress(UserError):
            salvaged = SalvagedFile(read_committed_bytes(backup.file), format_1_root_pages())
            if salvaged.has_rows:
                backups.append((backup, salvaged))
            if salvaged.is_intact:
                break
    return backups


def _describe_losses(
    state: RecoveredState, file: SalvagedFile, backups: SalvagedBackups
) -> Iterator[str]:
    """For each type of record of which some cannot be read, what stands in for them."""
    backup = backups[0][0] if backups else None
    has_intact_backup = any(salvaged.is_intact for _, salvaged in backups)
    backup_time = f"{backup.created.astimezone():%Y-%m-%d %H:%M:%S}" if backup else ""
    if not file.has_rows and not file.is_intact:
        yield (
            f"nothing can be read in the file, so all comes from the backup of {backup_time}; "
            "whatever was done after that is missing"
        )
        if not has_intact_backup:
            yield "that backup is damaged too, so more may be missing"
        return

    format_has_history = file.format_version != "1"
    is_history_intact = all(file.tables[table].is_intact for table in _HISTORY_TABLES)
    has_history = format_has_history and is_history_intact
    origins = []
    if backup:
        origins.append(f"the backup of {backup_time}")
    if has_history or not backup:
        origins.append("the history")

    for record_type, (singular, plural) in RECORD_NOUNS.items():
        salvaged = file.tables[TABLES[record_type]]
        if salvaged.is_intact:
            continue
        line = f"not all the {plural} can be read"
        keys_in_file = {record_key(record) for record in salvaged.rows.values()}
        if substitutes := state.records[record_type].keys() - keys_in_file:
            count = format_count(len(substitutes), singular, plural)
            line += f"; {count} came from {format_list(origins)}"
        if not has_intact_backup:
            yield f"{line}; there is no sound backup, so some may be missing"
        elif not has_history:
            yield f"{line}; changes to {plural} after {backup_time} may be missing"
        elif record_type is SavedRun:  # saving one is no history step
            yield f"{line}; runs that were saved after {backup_time} may be missing"
        elif record_type in (Shape, PlaneAnnotation) and state.records[Drafting]:  # nor drafting
            yield f"{line}; only drafts that were made after {backup_time} may be missing"
        else:
            yield f"{line}; the history has every edit since, so none is missing"
    if format_has_history and not is_history_intact:
        yield "not all of the history can be read, so some of its steps may be missing"
    if not file.tables[schema.sketches].is_intact:
        yield "a shape that was still being drawn may be missing"
    if not file.tables[schema.baselines].is_intact:
        yield "the record of the latest exports and imports may be missing"
    if not file.tables[schema.draftings].is_intact:
        yield "some photos may be drafted again, which adds no draft twice"
    if not file.tables[schema.rejections].is_intact and not (has_intact_backup and has_history):
        yield "a draft that was rejected may be suggested again"


def _repair_references(state: RecoveredState, file: SalvagedFile, folder: Path) -> list[str]:
    """Give every record its photo's entry and its label, or drop it. Returns notes for the user.

    Records may have outlived either of them, or know them by old names.
    """
    lost_photos, notes = _recreate_photo_entries(state, file, folder)
    substitutes = _recreate_labels(state)
    for record_type in _PHOTO_RECORD_TYPES:
        repaired = {}
        for recovered in state.records[record_type].values():
            record = recovered.record
            if getattr(record, "label", None) in substitutes:
                record = replace(record, label=substitutes[record.label].name)
            if record.photo not in lost_photos:
                repaired[record_key(record)] = replace(recovered, record=record)
        state.records[record_type] = repaired
    return notes


def _recreate_photo_entries(
    state: RecoveredState, file: SalvagedFile, folder: Path
) -> tuple[set[str], list[str]]:
    """Make lost entries anew from the photos. Returns the names that have none, and notes."""
    entries = state.records[PhotoEntry]
    names = {
        record.photo
        for record_type in _PHOTO_RECORD_TYPES
        for record in state.records_of(record_type)
    }
    lost = set()
    notes = []
    for name in sorted(names):
        if (name,) in entries:
            continue
        if file.tables[schema.photos].is_intact:
            lost.add(name)
            continue
        try:
            entries[(name,)] = RecoveredRecord(read_photo_entry(folder / name, name), None)
            notes.append(f"{name}: its split and whether it was done are missing")
        except UserError:
            lost.add(name)
    if lost:
        notes.append(
            f"the labels of {_list_some(lost)} are missing: no photo has that name any more"
        )
    return lost, notes


def _recreate_labels(state: RecoveredState) -> dict[str, Label]:
    """Find or add a label for each name that is used but unknown, and return those by name."""
    labels = state.records[Label]
    used = {record.label for record in state.records_of(Shape) + state.records_of(CompleteLabel)}
    unknown = sorted(name for name in used if (name,) not in labels)
    substitutes = resolve_labels(state.records_of(Label), unknown)
    for label in substitutes.values():
        labels.setdefault((label.name,), RecoveredRecord(label, None))
    return substitutes


def _reopen_photos_that_lost_shapes(
    state: RecoveredState, file: SalvagedFile, backed_up: RecoveredState
) -> list[str]:
    """Mark such photos as not done, complete or drafted. Returns a note for each.

    Left as done, one would be trained on with its objects as background.
    """
    if file.tables[schema.shapes].is_intact:
        return []
    indexed, index_is_intact = file.shape_index
    expected_counts = Counter(photo for photo, _ in indexed.values())
    recovered_counts = Counter(shape.photo for shape in state.records_of(Shape))
    losses = {
        photo: f"{format_count(count, 'shape is', 'shapes are')} missing"
        for photo, count in (expected_counts - recovered_counts).items()
    }
    if not index_is_intact:
        for photo in _done_photos(state) - _done_photos(backed_up) - recovered_counts.keys():
            losses.setdefault(photo, "its shapes may be missing")

    done = _done_photos(state)
    notes = []
    for photo, loss in sorted(losses.items()):
        if photo in done:
            entry = state.records[PhotoEntry][(photo,)].record
            state.records[PhotoEntry][(photo,)] = RecoveredRecord(replace(entry, done=False), None)
            loss += ", so it is no longer done"
        notes.append(f"{photo}: {loss}")
    for record_type in (CompleteLabel, Drafting):
        state.records[record_type] = {
            key: recovered
            for key, recovered in state.records[record_type].items()
            if recovered.record.photo not in losses
        }
    return notes


def _done_photos(state: RecoveredState) -> set[str]:
    return {entry.path for entry in state.records_of(PhotoEntry) if entry.done}


def _note_earlier_project(path: Path, file: SalvagedFile) -> list[str]:
    others = [
        backup
        for backup in list_backups(path)
        if backup.is_routine and backup.series != file.identity
    ]
    if not others or file.identity is None:
        return []
    return [f"an earlier project had this name; to have that back, restore {others[0].file}"]


def _recovered_history(state: RecoveredState) -> Iterator[tuple[HistoryStep, Edit]]:
    for number, (step, _) in sorted(state.history_steps.items()):
        renamed = state.renames_since(step.last_rename).apply(step)
        yield step, Edit(step.title, state.changes_of(number), photo=renamed.photo)


def _list_some(names: set[str]) -> str:
    listed = sorted(names)[:MAX_NAMED_PHOTOS]
    if len(names) > MAX_NAMED_PHOTOS:
        listed.append(f"{len(names) - MAX_NAMED_PHOTOS:,} more")
    return format_list(listed)
