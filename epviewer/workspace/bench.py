"""The workbench: the open project, the photo in hand, and what is selected on it."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

from epviewer.scene.errors import UserError
from epviewer.scene.labels import Label, Shape
from epviewer.scene.photo import size_mismatch
from epviewer.scene.records import PhotoEntry, Sketch, Source
from epviewer.scene.words import counted
from epviewer.store.connections import Damaged
from epviewer.store.edits import Change, Conflict, Edit, added
from epviewer.store.history import HistoryStep
from epviewer.store.project import Project, Sheet, name_from
from epviewer.store.upgrading import import_alembic
from epviewer.workspace import opening
from epviewer.workspace.accepting import accepts_photo
from epviewer.workspace.jobs import Jobs, Post
from epviewer.workspace.ledger import Ledger
from epviewer.workspace.library import Filter, Library
from epviewer.workspace.pictures import Picture, Pictures

NEIGHBOURS = (1, -1, 2)  # the photos that are decoded ahead, in order


class Workbench:
    """Call it from one thread only; `changed` is called on that thread."""

    def __init__(self, post: Post, changed: Callable[[], None]) -> None:
        self.post, self.changed = post, changed
        self.opened: Path | None = None
        self.ledger: Ledger | None = None
        self.library = Library((), {}, set())
        self.labels: list[Label] = []
        self.label: str | None = None  # what the next shape gets
        self.name: str | None = None  # of the photo in hand
        self.picture: Picture | None = None
        self.sheet = Sheet()
        self.selection: frozenset[str] = frozenset()
        self.clipboard: tuple[Shape, ...] = ()
        self.error: str | None = None  # shown until it is dismissed or the photo changes
        self._damage: Damaged | None = None  # if that is what the error is about
        self._backup_problem: str | None = None  # the last that was shown
        self.note: str | None = None  # shown until the next edit
        self.jobs = Jobs(post, changed, self.fail)
        self._reloaded: list[str | None] = []
        self._pictures = Pictures(post, self.fail)
        self._preloading, self._preloaded = Jobs(post, changed, self.fail), False
        self.sources: list[str] = []  # the folders and photos that were opened

    @property
    def project(self) -> Project:
        assert self.ledger is not None
        return self.ledger.project

    @property
    def editable(self) -> bool:
        entry = self.sheet.entry
        return self.picture is not None and (not entry or entry.frame == self.picture.entry.frame)

    @property
    def selected(self) -> list[Shape]:
        return [shape for shape in self.sheet.shapes if shape.id in self.selection]

    @property
    def damaged_project(self) -> Path | None:
        """The project to restore, while an error about its damage is shown."""
        if self.error and self._damage:
            return self._damage.path
        stuck = self.ledger.error if self.ledger and self.ledger.unsaved else None
        return stuck.path if isinstance(stuck, Damaged) else None

    def open(self, paths: Sequence[Path]) -> bool:
        """A project, a folder, or some photos. What is open stays if that fails."""
        with self.guarded():
            file = opening.project_for(paths[0])
            sources = [path for path in paths if path.is_dir() or opening.is_photo(path)]
            names = [name_from(file.resolve().parent, path) for path in sources]
            ledger = Ledger(file, (*map(Source, names), *opening.first_labels()))
            self.jobs.forget()
            if self.ledger:
                self.ledger.close()
            self.opened, self.ledger, self.sources = paths[0], ledger, names
            self.library, self.labels, self.label = Library((), {}, set()), [], None
            self.go_to(None)
            self.rescan(names[0] if opening.is_photo(paths[0]) else None)
            return True
        return False

    def add_photos(self, paths: Sequence[Path]) -> None:
        with self.guarded():
            sources = {Source(self.project.name_of(path)) for path in paths}
            new = sources - {*self.project.records(Source), *map(Source, self.sources)}
            self.commit_to_project("Add photos", added(new))
            self.rescan(self.project.name_of(paths[0]))

    def rescan(self, then: str | None = None, after: Callable[[], None] | None = None) -> bool:
        """List the photos afresh, if that can be done, and go to one of them.

        With `after`, the user has not asked for it, so their work on the photo is not disturbed.
        """

        mark = len(self._reloaded)

        def listed(found: opening.Listed | Damaged) -> None:
            if isinstance(found, Damaged):
                self.fail(found)
                return
            with self.guarded():
                show(found)

        def show(found: opening.Listed) -> None:
            library = found.library
            library.set_filter(self.library.filter)
            self.library = library
            for photo in {*self._reloaded[mark:], self.name or ""}:  # those edited meanwhile
                self.reload(photo)
            wanted = then or self.name
            if not (after and self.picture and wanted in library.names):
                self.go_to(wanted if wanted in library.names else self._starting_photo())
            if found.moved:
                self.say(f"The labels of {counted(found.moved, 'photo')} followed their files")
            if after:
                after()
            elif self.opened and (warning := opening.overlooked(self.opened, found.projects)):
                self.fail(warning)
            elif not library.names:
                self.fail(f"{self.opened}: no photos in it; drop some here")

        if not self.ledger or self.ledger.unsaved or self.ledger.held:
            return False
        self.jobs.submit(partial(opening.list_photos, self.project, self.sources), listed)
        return True

    def go_to(self, name: str | None) -> None:
        self.name, self.picture, self.sheet = name, None, Sheet()
        self.selection, self.error, self.note = frozenset(), None, None
        self._damage = None
        if name is not None:
            with self.guarded():
                self.sheet = self.project.sheet(name)
                near = filter(None, (self.library.beside(name, step) for step in NEIGHBOURS))
                files = [(self.project.file_of(one), one) for one in (name, *near)]
                self._pictures.want(files, self._show)
        self.changed()

    def turn(self, step: int) -> None:
        if name := self.library.beside(self.name, step):
            self.go_to(name)

    def next_unlabelled(self) -> None:
        if name := self.library.next_unlabelled(self.name):
            self.go_to(name)
        else:
            self.say("No other photo in the list is unlabelled")

    def set_filter(self, wanted: Filter) -> None:
        self.library.set_filter(wanted)
        self.changed()

    def select(self, ids: Iterable[str]) -> None:
        self.selection = frozenset(ids)
        self.changed()

    def commit(
        self,
        title: str,
        changes: Iterable[Change],
        picture: Picture | None = None,
        undoable: bool = True,
    ) -> None:
        """An edit of one photo, by default the one in hand."""
        changes = [change for change in changes if change.before != change.after]
        if not changes or not self.ledger or not (picture or self.editable):
            return
        picture = picture or self.picture
        assert picture is not None
        file, stored = picture.entry, self.sheet.entry
        has_changed = stored and stored.path == file.path and stored.hash != file.hash
        if stored and has_changed and any(map(accepts_photo, changes)):
            changes.append(Change(stored, stored.found_as(file)))
        for change in changes:
            if isinstance(change.record, Sketch):
                self.sheet = replace(self.sheet, sketch=cast(Sketch | None, change.after))
        undoable = undoable and not all(isinstance(change.record, Sketch) for change in changes)
        used = {getattr(record, "label", None) for change in changes for record in change}
        labels = [label for label in self.labels if label.name in used]
        with self.guarded():
            self.ledger.do(Edit(title, tuple(changes), (file, *labels), file.path), undoable)
            self.reload(file.path)

    def commit_to_project(self, title: str, changes: Sequence[Change]) -> None:
        if changes and self.ledger:
            with self.guarded():
                self.ledger.do(Edit(title, tuple(changes)))
                self.reload()

    def undo(self) -> None:
        assert self.ledger is not None
        if self.ledger.may_undo:
            with self.guarded():
                self._revisit(self.ledger.undo(), "Undid")
        else:
            self.say("That can be undone once the import has ended")

    def redo(self) -> None:
        assert self.ledger is not None
        with self.guarded():
            self._revisit(self.ledger.redo(), "Redid")

    def reverse(self, step: HistoryStep) -> None:
        """Undo or redo any step of the history. Raises a UserError that says why it cannot."""
        assert self.ledger is not None
        self._revisit(self.ledger.reverse(step), "Redid" if step.undone else "Undid")

    def settle(self, keep: bool) -> None:
        """Try the waiting edit again, over another window's if need be, or give it up."""
        assert self.ledger is not None
        with self.guarded():
            if keep:
                self.ledger.retry(force=isinstance(self.ledger.error, Conflict))
            else:
                self.ledger.discard_first()
            self.reload()

    def save_copy(self, path: Path) -> None:
        """Go on in a new file, which has the edits that could not be written too."""
        assert self.ledger is not None
        with self.guarded():
            self.project.copy_to(path)
            with Project.open(path) as copy:
                sources = (Source(copy.name_of(self.project.file_of(s))) for s in self.sources)
                copy.apply(Edit("Copy", (), tuple(sources)))
            self.open([path])

    def poll(self) -> None:
        """Call this now and then, to see what other windows have done."""
        self._preload()
        self._back_up()
        try:
            if self.ledger and not self.jobs.pending and self.ledger.changed_outside():
                note, known = self.note, self.library.stored_names
                self.reload()
                self.say(note)
                if known - self.library.stored_names:  # photos have moved, or are forgotten
                    self.rescan()
        except UserError:
            return  # they are in the middle of it

    def reload(self, photo: str | None = None) -> None:
        """After a change to one photo, or to anything."""
        project = self.project
        self._reloaded.append(photo)
        with project.database.transaction():
            self.labels = project.labels()
            self.library.update(project.summaries(photo), photo)
            if self.name is not None:
                # The stored sketch may be another window's, so it is read only with a new photo.
                self.sheet = replace(project.sheet(self.name), sketch=self.sheet.sketch)
        if self.label not in [label.name for label in self.labels]:
            self.label = self.labels[0].name if self.labels else None
        self.selection &= {shape.id for shape in self.sheet.shapes}
        self.note = None
        self.changed()

    def say(self, note: str | None) -> None:
        self.note = note
        self.changed()

    def fail(self, problem: UserError | str | None) -> None:
        self.error = None if problem is None else str(problem)
        self._damage = problem if isinstance(problem, Damaged) else None
        self.changed()

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.fail(error)

    def close(self) -> None:
        self._pictures.close()
        self._preloading.close()
        self.jobs.close()
        if self.ledger:
            self.ledger.close()

    def _back_up(self) -> None:
        """A backup that fails is said once, and stops nothing."""
        problem = self.ledger.back_up_if_due() if self.ledger else None
        if problem and str(problem) != self._backup_problem:
            self._backup_problem = str(problem)
            self.fail(problem)

    def _preload(self) -> None:
        """Only once a photo is on show, so that it does not compete with the launch."""
        if self.picture and not (self._preloaded or os.path.lexists(self.project.path)):
            self._preloaded = True
            self._preloading.submit(lambda _: import_alembic(), lambda _: None)

    def _starting_photo(self) -> str | None:
        """The first that is not done: where the work was left."""
        library = self.library
        open_ones = (name for name in library.shown if not library.summary(name).done)
        return next(open_ones, library.beside(None, 0))

    def _revisit(self, edit: Edit | None, verb: str) -> None:
        """Show what undoing or redoing has changed."""
        if edit is None:
            self.reload()
            return
        note = f"{verb}: {edit.title}"
        self.reload(edit.photo)
        if edit.photo not in (None, self.name):
            self.go_to(edit.photo)
        kinds = {type(change.record) for change in edit.changes}
        if Source in kinds or (PhotoEntry in kinds and edit.photo is None):
            self.rescan(after=partial(self.say, note))  # photos have come, gone or moved
        self.say(note)

    def _show(self, picture: Picture) -> None:
        self.picture, stored, file = picture, self.sheet.entry, picture.entry
        if stored and stored.frame != file.frame:
            self.error = size_mismatch(picture.photo.path, file.frame, stored.frame)
        elif stored and stored.hash not in (None, file.hash):
            self.error = (
                f"{picture.photo.path}: the file has changed since it was labelled. "
                "If photos were renamed, press F5. If the labels still fit, mark it as done"
            )
        self.changed()
