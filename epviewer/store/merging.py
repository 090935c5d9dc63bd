"""Laying what is left of a project's file over an earlier state of the project."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

from epviewer.scene.labels import Shape
from epviewer.scene.records import Baseline, PhotoEntry
from epviewer.store import schema
from epviewer.store.edits import Change, Key
from epviewer.store.history import HistoryStep
from epviewer.store.renames import Rename, Renaming
from epviewer.store.salvage import Salvage
from epviewer.store.schema import TABLES, key_of


@dataclass(frozen=True)
class Found:
    record: Any
    row_id: int | None  # None if it is known only from the history


@dataclass
class State:
    """A project's records and history, as well as they are known."""

    records: dict[type, dict[Key, Found]] = field(default_factory=lambda: defaultdict(dict))
    steps: dict[int, tuple[HistoryStep, list[Change]]] = field(default_factory=dict)  # by number
    renames: dict[int, Rename] = field(default_factory=dict)  # by number

    def renaming_since(self, number: int) -> Renaming:
        return Renaming(self.renames[later] for later in sorted(self.renames) if later > number)

    def changes_of(self, number: int) -> list[Change]:
        """A step's changes, with the names that photos and labels have in this state."""
        step, changes = self.steps[number]
        renaming = self.renaming_since(step.last_rename)
        return [change.mapped(renaming.record) for change in changes]


def merged(earlier: State, file: Salvage) -> State:
    """Every row of the file that can be read. Where some cannot, what is known of those."""
    state = State()
    state.renames = dict(earlier.renames)
    for number, table_name, old, new in file.tables[schema.renames].rows.values():
        state.renames[number] = table_name, old, new
    state.steps = _steps(earlier, file)
    expected = _brought_up_to_date(earlier, state, file)
    for kind, table in TABLES.items():
        remains = file.tables[table]
        if not remains.is_whole:
            for key, found in expected[kind].items():
                if not _is_deleted(found, file):
                    state.records[kind][key] = found
        for row_id, record in remains.rows.items():
            if file.format == "1" and isinstance(record, PhotoEntry) and record.focal:
                record = replace(record, modified=None)  # as the upgrade to format 2 does
            state.records[kind][key_of(record)] = Found(record, row_id)
    return state


def _steps(earlier: State, file: Salvage) -> dict[int, tuple[HistoryStep, list[Change]]]:
    """Only those of which every part is there."""
    headings = file.tables[schema.steps]
    parts: dict[int, dict[int, list[Change]]] = defaultdict(dict)
    for number, position, changes in file.tables[schema.step_parts].rows.values():
        parts[number][position] = changes
    steps = {number: step for number, step in earlier.steps.items() if headings.has_lost(number)}
    for number, step in headings.rows.items():
        positions = range(step.part_count)
        if parts[number].keys() == set(positions):
            changes = [change for position in positions for change in parts[number][position]]
            steps[number] = step, changes
        elif number in earlier.steps and earlier.steps[number][0] == step:
            steps[number] = earlier.steps[number]
    return steps


def _brought_up_to_date(
    earlier: State, state: State, file: Salvage
) -> dict[type, dict[Key, Found]]:
    """The earlier records, after those of the later renames and steps that can be read."""
    renaming = state.renaming_since(max(earlier.renames, default=0))
    renaming.photos.update(_moved_photos(earlier, file))  # in case the log of renames is lost
    records: dict[type, dict[Key, Found]] = defaultdict(dict)
    for kind, old_records in earlier.records.items():
        for found in old_records.values():
            record = renaming.record(found.record)
            records[kind][key_of(record)] = Found(record, found.row_id)

    last_turn = max((step.turn for step, _ in earlier.steps.values()), default=0)
    later = [step for step, _ in state.steps.values() if step.turn > last_turn]
    for step in sorted(later, key=lambda step: step.turn):
        for before, after in state.changes_of(step.number):
            old = records[type(before)].pop(key_of(before), None) if before else None
            if isinstance(after, Baseline) and not after.shapes:
                continue  # the history does not keep it whole
            if after:
                records[type(after)][key_of(after)] = Found(after, old.row_id if old else None)
    return records


def _moved_photos(earlier: State, file: Salvage) -> dict[str, str]:
    """From a photo's earlier path to its new one. One that moves keeps its row and its hash."""
    entries = file.tables[schema.photos].rows
    moves = {}
    for found in earlier.records[PhotoEntry].values():
        old = found.record
        new = entries.get(found.row_id) if found.row_id else None
        if new and new.hash and new.hash == old.hash and new.path != old.path:
            moves[old.path] = new.path
    return moves


def _is_deleted(found: Found, file: Salvage) -> bool:
    """Whether the file shows that a record is no longer in its row."""
    if found.row_id is None:
        return False
    if not file.tables[TABLES[type(found.record)]].has_lost(found.row_id):
        return True
    if isinstance(found.record, Shape):
        indexed, is_whole = file.shape_index
        return is_whole and found.row_id not in indexed
    return False
