"""Edits on their way to the project's file, and their history.

An edit that cannot be written waits, and the project is then shown from a copy in memory that
has it. A project whose file does not exist yet is such a copy too, until its first edit.
"""

import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from epviewer.scene.errors import UserError
from epviewer.scene.labels import Label
from epviewer.store.database import Database
from epviewer.store.edits import Edit
from epviewer.store.project import Project
from epviewer.store.schema import Record

PATIENCE = 1.0  # seconds for which the window waits for another writer


class Ledger:
    def __init__(self, path: Path, seed: tuple[Record, ...]) -> None:
        """`seed` goes in with the first edit. Its labels are for a new project only."""
        self.path = path
        self.error: UserError | None = None  # why edits are waiting
        self.done: list[Edit] = []
        self.undone: list[Edit] = []
        self._waiting: list[tuple[Edit, Edit]] = []  # each with the step of history that it is
        self._file: Project | None = None
        self._version = 0
        self._seed = seed
        self._held_at: int | None = None  # the place in the history of an import that is writing
        if not self._attach():
            self.project = Project(Database.blank(path))
            self.project.apply(Edit("Begin", (), seed))

    @property
    def unsaved(self) -> int:
        return len(self._waiting)

    @property
    def held(self) -> bool:
        return self._held_at is not None

    @property
    def may_undo(self) -> bool:
        """An import that is writing relies on what was there before it."""
        return not self.held or len(self.done) > (self._held_at or 0)

    def do(self, edit: Edit, undoable: bool = True) -> None:
        if undoable:
            self.done.append(edit)
            self.undone.clear()
        self._write(replace(edit, needs=(*self._seed, *edit.needs)), edit)
        self._seed = ()

    def undo(self) -> Edit:
        self.undone.append(edit := self.done.pop())
        self._write(edit.inverse(), edit)
        return edit

    def redo(self) -> Edit:
        self.done.append(edit := self.undone.pop())
        self._write(edit.inverse().inverse(), edit)
        return edit

    def hold(self) -> tuple[Record, ...]:
        """Edits wait, and the file is left to an import. Returns the seed, for that to write."""
        self._held_at = len(self.done)
        self.undone.clear()
        if self._file is self.project:
            self._show_waiting(self.project)
        return self._seed

    def release(self, edit: Edit | None) -> None:
        """`edit` is what the import has written."""
        if edit and edit.changes and self._held_at is not None:
            self.done.insert(self._held_at, edit)
        self._held_at = None
        if self._waiting or os.path.lexists(self.path):
            self.retry()
        if edit and self._file:
            self._seed, self._version = (), self._file.outside_version()
        elif self._file and self._seed:  # an import that failed has left a new file empty
            self.do(Edit("Begin", ()), undoable=False)

    def retry(self, force: bool = False) -> None:
        """With `force`, the first waiting edit overwrites whatever it conflicts with."""
        if self.held:
            return
        try:
            self._file = self._file or Project.open(self.path, create=True, patience=PATIENCE)
            while self._waiting:
                self._file.apply(self._waiting[0][0], force)
                del self._waiting[0]
                force = False
        except UserError as error:
            self.error = error
            if self.project is self._file:
                self._show_waiting(self._file)
        else:
            self.error = None
            self._show(self._file)

    def forget_history(self) -> None:
        self.done, self.undone = [], []

    def discard_first(self) -> None:
        """Give up the edit that the others are waiting behind."""
        step = self._waiting.pop(0)[1]
        for history in (self.done, self.undone):
            history[:] = [edit for edit in history if edit is not step]
        if self._file:
            self._show(self._file)
        self.retry()

    def changed_outside(self) -> bool:
        """Whether another window or program has written since the last call."""
        if self._waiting or self.held:
            return False
        if not self._file:
            return self._attach()
        before, self._version = self._version, self._file.outside_version()
        return before != self._version

    def close(self) -> None:
        for project in filter(None, {self.project, self._file}):
            project.database.close()

    def _attach(self) -> bool:
        if not os.path.lexists(self.path):
            return False
        self.project = self._file = Project.open(self.path, patience=PATIENCE)
        self._version = self._file.outside_version()
        self._seed = tuple(record for record in self._seed if not isinstance(record, Label))
        return True

    def _write(self, edit: Edit, step: Edit) -> None:
        self._waiting.append((edit, step))
        if self.project is not self._file:
            with suppress(UserError):
                self.project.apply(edit, force=True)
        self.retry()

    def _show_waiting(self, file: Project) -> None:
        with suppress(UserError):  # the edits still wait, even where they cannot be shown
            self.project = Project(file.database.in_memory())
            for edit, _ in self._waiting:
                with suppress(UserError):
                    self.project.apply(edit, force=True)

    def _show(self, file: Project) -> None:
        if self.project is not file:
            self.project.database.close()
            self.project = file
