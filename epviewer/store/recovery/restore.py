"""Making a new project from a damaged one, out of its backups and what can still be read."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from epviewer.outputs.project_files import PROJECT_SUFFIX
from epviewer.records.labels import Label, Shape, resolve_labels
from epviewer.records.project import CompleteLabel, PhotoEntry, SavedRun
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


@dataclass(frozen=True)
class RestoreResult:
    summary: str
    notes: list[str]  # what is missing or may be


def restore_project(path: Path, out: Path, report: ProgressCallback) -> RestoreResult:
    """`path` is a project, or one of its backups to go back to. No existing file is changed."""
    if out.suffix.lower() != PROJECT_SUFFIX:
        raise UserError(f"{out}: a new project's name must end in {PROJECT_SUFFIX}")
    check_path_is_free(out)
    if not os.path.lexists(path) and not list_backups(path):
        raise UserError(f"{path}: no such project, and no backups of one")
    folder = (project_of_backup(path) or path).resolve().parent
    with gc_paused():
        report("Reading the project and its backups", 0, 0)
        file, backups = _read(path)
        backed_up = RecoveredState()
        for _, earlier in reversed(backups):
            backed_up = merge_salvaged_file(backed_up, earlier)
        state = merge_salvaged_file(backed_up, file)
        if not any(state.records.values()) and not file.is_intact and not backups:
            raise UserError(f"{path}: nothing of a project can be read in it, and it has no backup")

        notes = list(_doubts(state, file, backups))
        notes += _mend_references(state, file, folder)
        notes += _reopen_photos_that_lost_shapes(state, file, backed_up)
        if not notes:
            notes.append("nothing is missing: every record could be read")
        notes += _earlier_projects(path, file)

        report("Writing the new project", 0, 0)
        records = [found.record for kind in TABLES for found in state.records[kind].values()]
        write_project(out, records, _history(state), folder)
    shapes = format_count(len(state.records[Shape]), "shape")
    photos = format_count(len(state.records[PhotoEntry]), "photo")
    return RestoreResult(summary=f"{out}: restored {shapes} on {photos}", notes=notes)


def _read(path: Path) -> tuple[SalvagedFile, list[tuple[Backup, SalvagedFile]]]:
    """The file, and if it is damaged its backups from the newest back to a sound one."""
    content = read_committed_bytes(path)
    file = SalvagedFile(content, format_1_root_pages())
    if file.format_version and file.format_version.isdigit():
        check_format_version(file.format_version, path)
    if file.is_intact and file.has_all_root_pages:
        return file, []
    candidates = list_backups(path)
    identity = file.identity or next((one.series for one in candidates if one.is_routine), None)
    backups = []
    for backup in candidates:
        if backup.series == identity or not backup.is_routine:
            with suppress(UserError):
                salvage = SalvagedFile(read_committed_bytes(backup.file), format_1_root_pages())
                if salvage.has_rows:
                    backups.append((backup, salvage))
                if salvage.is_intact:
                    break
    if backups and not file.has_all_root_pages:
        file = SalvagedFile(
            content, backups[0][1].root_pages
        )  # the backup knows where all the tables begin
    return file, backups


def _doubts(
    state: RecoveredState, file: SalvagedFile, backups: list[tuple[Backup, SalvagedFile]]
) -> Iterator[str]:
    """For each kind of record of which some cannot be read, what stands in for them."""
    backup = backups[0][0] if backups else None
    has_sound_backup = any(salvage.is_intact for _, salvage in backups)
    when = f"{backup.created.astimezone():%Y-%m-%d %H:%M:%S}" if backup else ""
    if not file.has_rows and not file.is_intact:
        yield (
            f"nothing can be read in the file, so all comes from the backup of {when}; "
            "whatever was done after that is missing"
        )
        if not has_sound_backup:
            yield "that backup is damaged too, so more may be missing"
        return
    has_history = file.format_version != "1" and all(
        file.tables[table].is_intact
        for table in (schema.history_steps, schema.history_parts, schema.renames)
    )
    for kind, (singular, plural) in RECORD_NOUNS.items():
        remains = file.tables[TABLES[kind]]
        if remains.is_intact:
            continue
        stand_ins = len(state.records[kind].keys() - set(map(record_key, remains.rows.values())))
        line = f"not all the {plural} can be read"
        if stand_ins:
            origins = [f"the backup of {when}"] if backup else []
            origins += ["the history"] if has_history or not backup else []
            line += (
                f"; {format_count(stand_ins, singular, plural)} came from {format_list(origins)}"
            )
        if not has_sound_backup:
            yield f"{line}; there is no sound backup, so some may be missing"
        elif not has_history:
            yield f"{line}; changes to {plural} after {when} may be missing"
        elif kind is SavedRun:  # saving one is no step
            yield f"{line}; runs that were saved after {when} may be missing"
        else:
            yield f"{line}; the history has every edit since, so none is missing"
    if not has_history and file.format_version != "1":
        yield "not all of the history can be read, so some of its steps may be missing"
    if not file.tables[schema.sketches].is_intact:
        yield "a shape that was still being drawn may be missing"
    if not file.tables[schema.baselines].is_intact:
        yield "the record of the latest exports and imports may be missing"


def _mend_references(state: RecoveredState, file: SalvagedFile, folder: Path) -> list[str]:
    """Records may have outlived their photo's entry or their label, or know them by old names."""
    photos = state.records[PhotoEntry]
    labels = state.records[Label]
    belongings = [kind for kind, table in TABLES.items() if "photo" in table.c]
    notes = []

    wanted = {found.record.photo for kind in belongings for found in state.records[kind].values()}
    lost = set()
    for name in sorted(name for name in wanted if (name,) not in photos):
        if file.tables[schema.photos].is_intact:
            lost.add(name)
            continue
        try:
            photos[name,] = RecoveredRecord(read_photo_entry(folder / name, name), None)
            notes.append(f"{name}: its split and whether it was done are missing")
        except UserError:
            lost.add(name)
    if lost:
        notes.append(f"the labels of {_some(lost)} are missing: no photo has that name any more")

    used = {
        found.record.label
        for kind in (Shape, CompleteLabel)
        for found in state.records[kind].values()
    }
    unknown = sorted(name for name in used if (name,) not in labels)
    stand_ins = resolve_labels([found.record for found in labels.values()], unknown)
    for label in stand_ins.values():
        labels.setdefault((label.name,), RecoveredRecord(label, None))

    for kind in belongings:
        kept = state.records[kind].values()
        state.records[kind] = {}
        for found in kept:
            record = found.record
            if getattr(record, "label", None) in stand_ins:
                record = replace(record, label=stand_ins[record.label].name)
            if record.photo not in lost:
                state.records[kind][record_key(record)] = replace(found, record=record)
    return notes


def _reopen_photos_that_lost_shapes(
    state: RecoveredState, file: SalvagedFile, backed_up: RecoveredState
) -> list[str]:
    """Left as done, such a photo would be trained on with its objects as background."""
    if file.tables[schema.shapes].is_intact:
        return []
    indexed, index_is_whole = file.shape_index
    had = Counter(photo for photo, _ in indexed.values())
    has = Counter(found.record.photo for found in state.records[Shape].values())
    losses = {
        photo: f"{format_count(count, 'shape is', 'shapes are')} missing"
        for photo, count in (had - has).items()
    }
    if not index_is_whole:
        for photo in _done_photos(state) - _done_photos(backed_up) - has.keys():
            losses.setdefault(photo, "its shapes may be missing")

    done = _done_photos(state)
    notes = []
    for photo, loss in sorted(losses.items()):
        if photo in done:
            entry = state.records[PhotoEntry][photo,].record
            state.records[PhotoEntry][photo,] = RecoveredRecord(replace(entry, done=False), None)
            loss += ", so it is no longer done"
        notes.append(f"{photo}: {loss}")
    marks = state.records[CompleteLabel].items()
    state.records[CompleteLabel] = {
        key: mark for key, mark in marks if mark.record.photo not in losses
    }
    return notes


def _done_photos(state: RecoveredState) -> set[str]:
    return {found.record.path for found in state.records[PhotoEntry].values() if found.record.done}


def _earlier_projects(path: Path, file: SalvagedFile) -> list[str]:
    others = [one for one in list_backups(path) if one.is_routine and one.series != file.identity]
    if not others or file.identity is None:
        return []
    return [f"an earlier project had this name; to have that back, restore {others[0].file}"]


def _history(state: RecoveredState) -> Iterator[tuple[HistoryStep, Edit]]:
    for number, (step, _) in sorted(state.history_steps.items()):
        renamed = state.renames_since(step.last_rename).apply(step)
        yield step, Edit(step.title, state.changes_of(number), photo=renamed.photo)


def _some(names: set[str]) -> str:
    first = sorted(names)[:MAX_NAMED_PHOTOS]
    if len(names) > MAX_NAMED_PHOTOS:
        first.append(f"{len(names) - MAX_NAMED_PHOTOS:,} more")
    return format_list(first)
