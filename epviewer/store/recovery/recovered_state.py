"""Laying what is left of a project's file over an earlier state of the project."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from epviewer.records.labels import Shape
from epviewer.records.project import LabelBaseline, PhotoEntry
from epviewer.store import schema
from epviewer.store.edits import RecordChange
from epviewer.store.history.renames import RenameLogEntry, RenameMap
from epviewer.store.history.stored_history import HistoryStep
from epviewer.store.recovery.salvage import SalvagedFile
from epviewer.store.schema import TABLES, RecordKey, record_key


@dataclass(frozen=True)
class RecoveredRecord:
    """A record, with SQLite's id of the row that it was read from."""

    record: Any
    row_id: int | None  # None if it is known only from the history


RecordsByType = dict[type, dict[RecordKey, RecoveredRecord]]
StepsByNumber = dict[int, tuple[HistoryStep, list[RecordChange]]]


@dataclass
class RecoveredState:
    """A project's records and history, as well as they are known."""

    records: RecordsByType = field(default_factory=lambda: defaultdict(dict))
    history_steps: StepsByNumber = field(default_factory=dict)
    renames: dict[int, RenameLogEntry] = field(default_factory=dict)  # by number

    def records_of(self, record_type: type) -> list[Any]:
        """The records of one type, without their rows' ids."""
        return [recovered.record for recovered in self.records[record_type].values()]

    def renames_since(self, number: int) -> RenameMap:
        """The effect of all the renames after the one with this number."""
        return RenameMap(self.renames[later] for later in sorted(self.renames) if later > number)

    def changes_of(self, number: int) -> list[RecordChange]:
        """A step's changes, with the names that photos and labels have in this state."""
        step, changes = self.history_steps[number]
        rename_map = self.renames_since(step.last_rename)
        return [change.map_records(rename_map.apply) for change in changes]


def merge_salvaged_file(earlier: RecoveredState, file: SalvagedFile) -> RecoveredState:
    """The state that a file holds, with `earlier` standing in for rows that cannot be read."""
    state = RecoveredState()
    state.renames = dict(earlier.renames)
    for number, table_name, old, new in file.tables[schema.renames].rows.values():
        state.renames[number] = table_name, old, new
    state.history_steps = _merge_steps(earlier, file)
    expected = _replay_later_changes(earlier, state, file)
    for record_type, table in TABLES.items():
        salvaged = file.tables[table]
        if not salvaged.is_intact:
            for key, recovered in expected[record_type].items():
                if not _is_deleted(recovered, file):
                    state.records[record_type][key] = recovered
        for row_id, record in salvaged.rows.items():
            if file.format_version == "1" and isinstance(record, PhotoEntry) and record.focal:
                record = replace(record, modified=None)  # as the upgrade to format 2 does
            state.records[record_type][record_key(record)] = RecoveredRecord(record, row_id)
    return state


def _merge_steps(earlier: RecoveredState, file: SalvagedFile) -> StepsByNumber:
    """The history steps, from the file or from before, of which every part is there."""
    step_table = file.tables[schema.history_steps]
    parts: dict[int, dict[int, list[RecordChange]]] = defaultdict(dict)
    for number, position, changes in file.tables[schema.history_parts].rows.values():
        parts[number][position] = changes
    steps = {
        number: step
        for number, step in earlier.history_steps.items()
        if step_table.is_row_lost(number)
    }
    for number, step in step_table.rows.items():
        positions = range(step.part_count)
        if parts[number].keys() == set(positions):
            changes = [change for position in positions for change in parts[number][position]]
            steps[number] = step, changes
        elif number in earlier.history_steps and earlier.history_steps[number][0] == step:
            steps[number] = earlier.history_steps[number]
    return steps


def _replay_later_changes(
    earlier: RecoveredState, state: RecoveredState, file: SalvagedFile
) -> RecordsByType:
    """The earlier records, after those of the later renames and steps that can be read."""
    rename_map = state.renames_since(max(earlier.renames, default=0))
    rename_map.photos.update(_moved_photos(earlier, file))  # in case the log of renames is lost
    records: RecordsByType = defaultdict(dict)
    for record_type, old_records in earlier.records.items():
        for recovered in old_records.values():
            record = rename_map.apply(recovered.record)
            records[record_type][record_key(record)] = RecoveredRecord(record, recovered.row_id)

    last_turn = max((step.turn for step, _ in earlier.history_steps.values()), default=0)
    later = [step for step, _ in state.history_steps.values() if step.turn > last_turn]
    for step in sorted(later, key=lambda step: step.turn):
        for before, after in state.changes_of(step.number):
            old = records[type(before)].pop(record_key(before), None) if before else None
            if isinstance(after, LabelBaseline) and not after.shapes:
                continue  # the history does not keep it whole
            if after:
                row_id = old.row_id if old else None
                records[type(after)][record_key(after)] = RecoveredRecord(after, row_id)
    return records


def _moved_photos(earlier: RecoveredState, file: SalvagedFile) -> dict[str, str]:
    """From a photo's earlier path to its new one. One that moves keeps its row and its hash."""
    entries = file.tables[schema.photos].rows
    moves = {}
    for recovered in earlier.records[PhotoEntry].values():
        old = recovered.record
        new = entries.get(recovered.row_id) if recovered.row_id else None
        if new and new.hash and new.hash == old.hash and new.path != old.path:
            moves[old.path] = new.path
    return moves


def _is_deleted(recovered: RecoveredRecord, file: SalvagedFile) -> bool:
    """Whether the file shows that a record is no longer in its row."""
    if recovered.row_id is None:
        return False
    if not file.tables[TABLES[type(recovered.record)]].is_row_lost(recovered.row_id):
        return True
    if isinstance(recovered.record, Shape):
        indexed, is_intact = file.shape_index
        return is_intact and recovered.row_id not in indexed
    return False
