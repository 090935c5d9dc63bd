"""Laying what is left of a project's file over an earlier state of the project."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from epviewer.records.labels import Shape
from epviewer.records.project import LabelBaseline, PhotoEntry
from epviewer.store import schema
from epviewer.store.edits import RecordChange, RecordKey
from epviewer.store.history.renames import RenameLogEntry, RenameMap
from epviewer.store.history.stored_history import HistoryStep
from epviewer.store.recovery.salvage import SalvagedFile
from epviewer.store.schema import TABLES, record_key


@dataclass(frozen=True)
class RecoveredRecord:
    record: Any
    row_id: int | None  # None if it is known only from the history


@dataclass
class RecoveredState:
    """A project's records and history, as well as they are known."""

    records: dict[type, dict[RecordKey, RecoveredRecord]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    history_steps: dict[int, tuple[HistoryStep, list[RecordChange]]] = field(
        default_factory=dict
    )  # by number
    renames: dict[int, RenameLogEntry] = field(default_factory=dict)  # by number

    def renames_since(self, number: int) -> RenameMap:
        return RenameMap(self.renames[later] for later in sorted(self.renames) if later > number)

    def changes_of(self, number: int) -> list[RecordChange]:
        """A step's changes, with the names that photos and labels have in this state."""
        step, changes = self.history_steps[number]
        renaming = self.renames_since(step.last_rename)
        return [change.map_records(renaming.apply) for change in changes]


def merge_salvaged_file(earlier: RecoveredState, file: SalvagedFile) -> RecoveredState:
    """Every row of the file that can be read. Where some cannot, what is known of those."""
    state = RecoveredState()
    state.renames = dict(earlier.renames)
    for number, table_name, old, new in file.tables[schema.renames].rows.values():
        state.renames[number] = table_name, old, new
    state.history_steps = _steps(earlier, file)
    expected = _brought_up_to_date(earlier, state, file)
    for kind, table in TABLES.items():
        remains = file.tables[table]
        if not remains.is_intact:
            for key, found in expected[kind].items():
                if not _is_deleted(found, file):
                    state.records[kind][key] = found
        for row_id, record in remains.rows.items():
            if file.format_version == "1" and isinstance(record, PhotoEntry) and record.focal:
                record = replace(record, modified=None)  # as the upgrade to format 2 does
            state.records[kind][record_key(record)] = RecoveredRecord(record, row_id)
    return state


def _steps(
    earlier: RecoveredState, file: SalvagedFile
) -> dict[int, tuple[HistoryStep, list[RecordChange]]]:
    """Only those of which every part is there."""
    headings = file.tables[schema.history_steps]
    parts: dict[int, dict[int, list[RecordChange]]] = defaultdict(dict)
    for number, position, changes in file.tables[schema.history_parts].rows.values():
        parts[number][position] = changes
    steps = {
        number: step
        for number, step in earlier.history_steps.items()
        if headings.is_row_lost(number)
    }
    for number, step in headings.rows.items():
        positions = range(step.part_count)
        if parts[number].keys() == set(positions):
            changes = [change for position in positions for change in parts[number][position]]
            steps[number] = step, changes
        elif number in earlier.history_steps and earlier.history_steps[number][0] == step:
            steps[number] = earlier.history_steps[number]
    return steps


def _brought_up_to_date(
    earlier: RecoveredState, state: RecoveredState, file: SalvagedFile
) -> dict[type, dict[RecordKey, RecoveredRecord]]:
    """The earlier records, after those of the later renames and steps that can be read."""
    renaming = state.renames_since(max(earlier.renames, default=0))
    renaming.photos.update(_moved_photos(earlier, file))  # in case the log of renames is lost
    records: dict[type, dict[RecordKey, RecoveredRecord]] = defaultdict(dict)
    for kind, old_records in earlier.records.items():
        for found in old_records.values():
            record = renaming.apply(found.record)
            records[kind][record_key(record)] = RecoveredRecord(record, found.row_id)

    last_turn = max((step.turn for step, _ in earlier.history_steps.values()), default=0)
    later = [step for step, _ in state.history_steps.values() if step.turn > last_turn]
    for step in sorted(later, key=lambda step: step.turn):
        for before, after in state.changes_of(step.number):
            old = records[type(before)].pop(record_key(before), None) if before else None
            if isinstance(after, LabelBaseline) and not after.shapes:
                continue  # the history does not keep it whole
            if after:
                records[type(after)][record_key(after)] = RecoveredRecord(
                    after, old.row_id if old else None
                )
    return records


def _moved_photos(earlier: RecoveredState, file: SalvagedFile) -> dict[str, str]:
    """From a photo's earlier path to its new one. One that moves keeps its row and its hash."""
    entries = file.tables[schema.photos].rows
    moves = {}
    for found in earlier.records[PhotoEntry].values():
        old = found.record
        new = entries.get(found.row_id) if found.row_id else None
        if new and new.hash and new.hash == old.hash and new.path != old.path:
            moves[old.path] = new.path
    return moves


def _is_deleted(found: RecoveredRecord, file: SalvagedFile) -> bool:
    """Whether the file shows that a record is no longer in its row."""
    if found.row_id is None:
        return False
    if not file.tables[TABLES[type(found.record)]].is_row_lost(found.row_id):
        return True
    if isinstance(found.record, Shape):
        indexed, is_whole = file.shape_index
        return is_whole and found.row_id not in indexed
    return False
