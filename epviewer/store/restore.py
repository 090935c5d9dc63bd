"""Making a new project from a damaged one, out of its backups and what can still be read."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from epviewer.scene.errors import UserError
from epviewer.scene.garbage import uncollected
from epviewer.scene.labels import Label, Shape, labels_for
from epviewer.scene.progress import Report
from epviewer.scene.project_files import SUFFIX
from epviewer.scene.records import Complete, PhotoEntry, SavedRun
from epviewer.scene.words import counted, listed
from epviewer.store import schema
from epviewer.store.backups import Backup, backups_of, project_of_backup
from epviewer.store.edits import Edit
from epviewer.store.history import NOUNS, HistoryStep
from epviewer.store.merging import Found, State, merged
from epviewer.store.photo_files import describe
from epviewer.store.project import refuse_if_taken, write_project
from epviewer.store.salvage import Salvage, content_of, format_1_roots
from epviewer.store.schema import TABLES, key_of
from epviewer.store.upgrading import refuse_if_newer

MOST_NAMED = 5  # photos in one line


@dataclass(frozen=True)
class Restored:
    summary: str
    notes: list[str]  # what is missing or may be


def restore(path: Path, out: Path, report: Report) -> Restored:
    """`path` is a project, or one of its backups to go back to. No existing file is changed."""
    if out.suffix.lower() != SUFFIX:
        raise UserError(f"{out}: a new project's name must end in {SUFFIX}")
    refuse_if_taken(out)
    if not os.path.lexists(path) and not backups_of(path):
        raise UserError(f"{path}: no such project, and no backups of one")
    folder = (project_of_backup(path) or path).resolve().parent
    with uncollected():
        report("Reading the project and its backups", 0, 0)
        file, backups = _read(path)
        backed_up = State()
        for _, earlier in reversed(backups):
            backed_up = merged(backed_up, earlier)
        state = merged(backed_up, file)
        if not any(state.records.values()) and not file.is_whole and not backups:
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
    shapes = counted(len(state.records[Shape]), "shape")
    photos = counted(len(state.records[PhotoEntry]), "photo")
    return Restored(summary=f"{out}: restored {shapes} on {photos}", notes=notes)


def _read(path: Path) -> tuple[Salvage, list[tuple[Backup, Salvage]]]:
    """The file, and if it is damaged its backups from the newest back to a sound one."""
    content = content_of(path)
    file = Salvage(content, format_1_roots())
    if file.format and file.format.isdigit():
        refuse_if_newer(file.format, path)
    if file.is_whole and file.names_all_roots:
        return file, []
    candidates = backups_of(path)
    identity = file.identity or next((one.series for one in candidates if one.rotates), None)
    backups = []
    for backup in candidates:
        if backup.series == identity or not backup.rotates:
            with suppress(UserError):
                salvage = Salvage(content_of(backup.file), format_1_roots())
                if salvage.has_rows:
                    backups.append((backup, salvage))
                if salvage.is_whole:
                    break
    if backups and not file.names_all_roots:
        file = Salvage(content, backups[0][1].roots)  # the backup knows where all the tables begin
    return file, backups


def _doubts(state: State, file: Salvage, backups: list[tuple[Backup, Salvage]]) -> Iterator[str]:
    """For each kind of record of which some cannot be read, what stands in for them."""
    backup = backups[0][0] if backups else None
    has_sound_backup = any(salvage.is_whole for _, salvage in backups)
    when = f"{backup.created.astimezone():%Y-%m-%d %H:%M:%S}" if backup else ""
    if not file.has_rows and not file.is_whole:
        yield (
            f"nothing can be read in the file, so all comes from the backup of {when}; "
            "whatever was done after that is missing"
        )
        if not has_sound_backup:
            yield "that backup is damaged too, so more may be missing"
        return
    has_history = file.format != "1" and all(
        file.tables[table].is_whole for table in (schema.steps, schema.step_parts, schema.renames)
    )
    for kind, (singular, plural) in NOUNS.items():
        remains = file.tables[TABLES[kind]]
        if remains.is_whole:
            continue
        stand_ins = len(state.records[kind].keys() - set(map(key_of, remains.rows.values())))
        line = f"not all the {plural} can be read"
        if stand_ins:
            origins = [f"the backup of {when}"] if backup else []
            origins += ["the history"] if has_history or not backup else []
            line += f"; {counted(stand_ins, singular, plural)} came from {listed(origins)}"
        if not has_sound_backup:
            yield f"{line}; there is no sound backup, so some may be missing"
        elif not has_history:
            yield f"{line}; changes to {plural} after {when} may be missing"
        elif kind is SavedRun:  # saving one is no step
            yield f"{line}; runs that were saved after {when} may be missing"
        else:
            yield f"{line}; the history has every edit since, so none is missing"
    if not has_history and file.format != "1":
        yield "not all of the history can be read, so some of its steps may be missing"
    if not file.tables[schema.sketches].is_whole:
        yield "a shape that was still being drawn may be missing"
    if not file.tables[schema.baselines].is_whole:
        yield "the record of the latest exports and imports may be missing"


def _mend_references(state: State, file: Salvage, folder: Path) -> list[str]:
    """Records may have outlived their photo's entry or their label, or know them by old names."""
    photos = state.records[PhotoEntry]
    labels = state.records[Label]
    belongings = [kind for kind, table in TABLES.items() if "photo" in table.c]
    notes = []

    wanted = {found.record.photo for kind in belongings for found in state.records[kind].values()}
    lost = set()
    for name in sorted(name for name in wanted if (name,) not in photos):
        if file.tables[schema.photos].is_whole:
            lost.add(name)
            continue
        try:
            photos[name,] = Found(describe(folder / name, name), None)
            notes.append(f"{name}: its split and whether it was done are missing")
        except UserError:
            lost.add(name)
    if lost:
        notes.append(f"the labels of {_some(lost)} are missing: no photo has that name any more")

    used = {
        found.record.label for kind in (Shape, Complete) for found in state.records[kind].values()
    }
    unknown = sorted(name for name in used if (name,) not in labels)
    stand_ins = labels_for([found.record for found in labels.values()], unknown)
    for label in stand_ins.values():
        labels.setdefault((label.name,), Found(label, None))

    for kind in belongings:
        kept = state.records[kind].values()
        state.records[kind] = {}
        for found in kept:
            record = found.record
            if getattr(record, "label", None) in stand_ins:
                record = replace(record, label=stand_ins[record.label].name)
            if record.photo not in lost:
                state.records[kind][key_of(record)] = replace(found, record=record)
    return notes


def _reopen_photos_that_lost_shapes(state: State, file: Salvage, backed_up: State) -> list[str]:
    """Left as done, such a photo would be trained on with its objects as background."""
    if file.tables[schema.shapes].is_whole:
        return []
    indexed, index_is_whole = file.shape_index
    had = Counter(photo for photo, _ in indexed.values())
    has = Counter(found.record.photo for found in state.records[Shape].values())
    losses = {
        photo: f"{counted(count, 'shape is', 'shapes are')} missing"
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
            state.records[PhotoEntry][photo,] = Found(replace(entry, done=False), None)
            loss += ", so it is no longer done"
        notes.append(f"{photo}: {loss}")
    marks = state.records[Complete].items()
    state.records[Complete] = {key: mark for key, mark in marks if mark.record.photo not in losses}
    return notes


def _done_photos(state: State) -> set[str]:
    return {found.record.path for found in state.records[PhotoEntry].values() if found.record.done}


def _earlier_projects(path: Path, file: Salvage) -> list[str]:
    others = [one for one in backups_of(path) if one.rotates and one.series != file.identity]
    if not others or file.identity is None:
        return []
    return [f"an earlier project had this name; to have that back, restore {others[0].file}"]


def _history(state: State) -> Iterator[tuple[HistoryStep, Edit]]:
    for number, (step, _) in sorted(state.steps.items()):
        renamed = state.renaming_since(step.last_rename).record(step)
        yield step, Edit(step.title, state.changes_of(number), photo=renamed.photo)


def _some(names: set[str]) -> str:
    first = sorted(names)[:MOST_NAMED]
    if len(names) > MOST_NAMED:
        first.append(f"{len(names) - MOST_NAMED:,} more")
    return listed(first)
