"""The workbench: the open project, the photo in hand, and what is selected on it."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

from epviewer.photos.decoder import size_mismatch_message
from epviewer.records.labels import Label, Shape
from epviewer.records.project import PhotoEntry, PhotoSource, Sketch
from epviewer.store.connections import DamagedProjectError
from epviewer.store.edits import Edit, EditConflictError, RecordChange, additions_of
from epviewer.store.format_versions import preload_alembic
from epviewer.store.history.stored_history import HistoryStep
from epviewer.store.project import PhotoLabels, Project, relative_posix_path
from epviewer.util.errors import UserError
from epviewer.util.text import format_count
from epviewer.workspace.background.jobs import JobQueue, PostCallback
from epviewer.workspace.background.photo_loader import LoadedPhoto, PhotoLoader
from epviewer.workspace.project import opening
from epviewer.workspace.project.edit_history import EditHistory
from epviewer.workspace.project.photo_changes import confirms_changed_photo
from epviewer.workspace.project.photo_index import PhotoFilter, PhotoIndex

PREFETCH_OFFSETS = (1, -1, 2)  # the photos that are decoded ahead, in order


class ProjectEditor:
    """Call it from one thread only; `notify_changed` is called on that thread."""

    def __init__(self, post: PostCallback, changed: Callable[[], None]) -> None:
        self.post = post
        self.notify_changed = changed
        self.opened_path: Path | None = None
        self.edit_history: EditHistory | None = None
        self.photo_index = PhotoIndex((), {}, set())
        self.labels: list[Label] = []
        self.current_label: str | None = None  # what the next shape gets
        self.photo_name: str | None = None  # of the photo in hand
        self.loaded_photo: LoadedPhoto | None = None
        self.photo_labels = PhotoLabels()
        self.selected_ids: frozenset[str] = frozenset()
        self.clipboard: tuple[Shape, ...] = ()
        self.error: str | None = None  # shown until it is dismissed or the photo changes
        self._damage: DamagedProjectError | None = None  # if that is what the error is about
        self._backup_problem: str | None = None  # the last that was shown
        self.status_message: str | None = None  # shown until the next edit
        self.jobs = JobQueue(post, changed, self.show_error)
        self._reloaded: list[str | None] = []
        self._pictures = PhotoLoader(post, self.show_error)
        self._preloading = JobQueue(post, changed, self.show_error)
        self._preloaded = False
        self.sources: list[str] = []  # the folders and photos that were opened

    @property
    def project(self) -> Project:
        assert self.edit_history is not None
        return self.edit_history.project

    @property
    def is_editable(self) -> bool:
        entry = self.photo_labels.entry
        return self.loaded_photo is not None and (
            not entry or entry.frame == self.loaded_photo.entry.frame
        )

    @property
    def selected_shapes(self) -> list[Shape]:
        return [shape for shape in self.photo_labels.shapes if shape.id in self.selected_ids]

    @property
    def damaged_project(self) -> Path | None:
        """The project to restore, while an error about its damage is shown."""
        if self.error and self._damage:
            return self._damage.path
        stuck = (
            self.edit_history.write_error
            if self.edit_history and self.edit_history.unsaved_count
            else None
        )
        return stuck.path if isinstance(stuck, DamagedProjectError) else None

    def open(self, paths: Sequence[Path]) -> bool:
        """A project, a folder, or some photos. What is open stays if that fails."""
        with self.catch_user_errors():
            file = opening.find_project_file(paths[0])
            sources = [path for path in paths if path.is_dir() or opening.is_photo_path(path)]
            names = [relative_posix_path(file.resolve().parent, path) for path in sources]
            edit_history = EditHistory(file, (*map(PhotoSource, names), *opening.default_labels()))
            self.jobs.discard_pending()
            if self.edit_history:
                self.edit_history.close()
            self.opened_path = paths[0]
            self.edit_history = edit_history
            self.sources = names
            self.photo_index = PhotoIndex((), {}, set())
            self.labels = []
            self.current_label = None
            self.go_to_photo(None)
            self.rescan(names[0] if opening.is_photo_path(paths[0]) else None)
            return True
        return False

    def add_photos(self, paths: Sequence[Path]) -> None:
        with self.catch_user_errors():
            sources = {PhotoSource(self.project.relative_name(path)) for path in paths}
            new = sources - {*self.project.records(PhotoSource), *map(PhotoSource, self.sources)}
            self.commit_to_project("Add photos", additions_of(new))
            self.rescan(self.project.relative_name(paths[0]))

    def rescan(self, then: str | None = None, after: Callable[[], None] | None = None) -> bool:
        """List the photos afresh, if that can be done, and go to one of them.

        With `after`, the user has not asked for it, so their work on the photo is not disturbed.
        """

        mark = len(self._reloaded)

        def listed(found: opening.PhotoIndexResult | DamagedProjectError) -> None:
            if isinstance(found, DamagedProjectError):
                self.show_error(found)
                return
            with self.catch_user_errors():
                show(found)

        def show(found: opening.PhotoIndexResult) -> None:
            library = found.photo_index
            library.set_filter(self.photo_index.filter)
            self.photo_index = library
            for photo in {*self._reloaded[mark:], self.photo_name or ""}:  # those edited meanwhile
                self.reload(photo)
            wanted = then or self.photo_name
            if not (after and self.loaded_photo and wanted in library.names):
                self.go_to_photo(wanted if wanted in library.names else self._starting_photo())
            if found.moved_count:
                self.show_status(
                    f"The labels of {format_count(found.moved_count, 'photo')} followed their files"
                )
            if after:
                after()
            elif self.opened_path and (
                warning := opening.nearby_project_warning(self.opened_path, found.nested_projects)
            ):
                self.show_error(warning)
            elif not library.names:
                self.show_error(f"{self.opened_path}: no photos in it; drop some here")

        if not self.edit_history or self.edit_history.unsaved_count or self.edit_history.is_paused:
            return False
        self.jobs.submit(partial(opening.build_photo_index, self.project, self.sources), listed)
        return True

    def go_to_photo(self, name: str | None) -> None:
        self.photo_name = name
        self.loaded_photo = None
        self.photo_labels = PhotoLabels()
        self.selected_ids = frozenset()
        self.error = None
        self.status_message = None
        self._damage = None
        if name is not None:
            with self.catch_user_errors():
                self.photo_labels = self.project.photo_labels(name)
                near = filter(
                    None, (self.photo_index.name_at_offset(name, step) for step in PREFETCH_OFFSETS)
                )
                files = [(self.project.absolute_path(one), one) for one in (name, *near)]
                self._pictures.request(files, self._show)
        self.notify_changed()

    def go_by_offset(self, step: int) -> None:
        if name := self.photo_index.name_at_offset(self.photo_name, step):
            self.go_to_photo(name)

    def go_to_next_unlabelled(self) -> None:
        if name := self.photo_index.next_unlabelled(self.photo_name):
            self.go_to_photo(name)
        else:
            self.show_status("No other photo in the list is unlabelled")

    def set_filter(self, wanted: PhotoFilter) -> None:
        self.photo_index.set_filter(wanted)
        self.notify_changed()

    def select(self, ids: Iterable[str]) -> None:
        self.selected_ids = frozenset(ids)
        self.notify_changed()

    def commit(
        self,
        title: str,
        changes: Iterable[RecordChange],
        picture: LoadedPhoto | None = None,
        undoable: bool = True,
    ) -> None:
        """An edit of one photo, by default the one in hand."""
        changes = [change for change in changes if change.before != change.after]
        if not changes or not self.edit_history or not (picture or self.is_editable):
            return
        picture = picture or self.loaded_photo
        assert picture is not None
        file = picture.entry
        stored = self.photo_labels.entry
        has_changed = stored and stored.path == file.path and stored.hash != file.hash
        if stored and has_changed and any(map(confirms_changed_photo, changes)):
            changes.append(RecordChange(stored, stored.relinked_to(file)))
        for change in changes:
            if isinstance(change.record, Sketch):
                self.photo_labels = replace(
                    self.photo_labels, sketch=cast(Sketch | None, change.after)
                )
        undoable = undoable and not all(isinstance(change.record, Sketch) for change in changes)
        used = {getattr(record, "label", None) for change in changes for record in change}
        labels = [label for label in self.labels if label.name in used]
        with self.catch_user_errors():
            self.edit_history.apply(
                Edit(title, tuple(changes), (file, *labels), file.path), undoable
            )
            self.reload(file.path)

    def commit_to_project(self, title: str, changes: Sequence[RecordChange]) -> None:
        if changes and self.edit_history:
            with self.catch_user_errors():
                self.edit_history.apply(Edit(title, tuple(changes)))
                self.reload()

    def undo(self) -> None:
        assert self.edit_history is not None
        if self.edit_history.can_undo:
            with self.catch_user_errors():
                self._revisit(self.edit_history.undo(), "Undid")
        else:
            self.show_status("That can be undone once the import has ended")

    def redo(self) -> None:
        assert self.edit_history is not None
        with self.catch_user_errors():
            self._revisit(self.edit_history.redo(), "Redid")

    def reverse_history_step(self, step: HistoryStep) -> None:
        """Undo or redo any step of the history. Raises a UserError that says why it cannot."""
        assert self.edit_history is not None
        self._revisit(self.edit_history.reverse(step), "Redid" if step.undone else "Undid")

    def resolve_unsaved_edit(self, keep: bool) -> None:
        """Try the waiting edit again, over another window's if need be, or give it up."""
        assert self.edit_history is not None
        with self.catch_user_errors():
            if keep:
                self.edit_history.retry_writes(
                    force=isinstance(self.edit_history.write_error, EditConflictError)
                )
            else:
                self.edit_history.discard_first_unsaved()
            self.reload()

    def save_copy(self, path: Path) -> None:
        """Go on in a new file, which has the edits that could not be written too."""
        assert self.edit_history is not None
        with self.catch_user_errors():
            self.project.copy_to(path)
            with Project.open(path) as copy:
                sources = (
                    PhotoSource(copy.relative_name(self.project.absolute_path(s)))
                    for s in self.sources
                )
                copy.apply(Edit("Copy", (), tuple(sources)))
            self.open([path])

    def poll(self) -> None:
        """Call this now and then, to see what other windows have done."""
        self._preload()
        self._back_up()
        try:
            if (
                self.edit_history
                and not self.jobs.pending
                and self.edit_history.has_external_changes()
            ):
                note = self.status_message
                known = self.photo_index.stored_names
                self.reload()
                self.show_status(note)
                if known - self.photo_index.stored_names:  # photos have moved, or are forgotten
                    self.rescan()
        except UserError:
            return  # they are in the middle of it

    def reload(self, photo: str | None = None) -> None:
        """After a change to one photo, or to anything."""
        project = self.project
        self._reloaded.append(photo)
        with project.database.transaction():
            self.labels = project.labels()
            self.photo_index.update(project.photo_summaries(photo), photo)
            if self.photo_name is not None:
                # The stored sketch may be another window's, so it is read only with a new photo.
                self.photo_labels = replace(
                    project.photo_labels(self.photo_name), sketch=self.photo_labels.sketch
                )
        if self.current_label not in [label.name for label in self.labels]:
            self.current_label = self.labels[0].name if self.labels else None
        self.selected_ids &= {shape.id for shape in self.photo_labels.shapes}
        self.status_message = None
        self.notify_changed()

    def show_status(self, note: str | None) -> None:
        self.status_message = note
        self.notify_changed()

    def show_error(self, problem: UserError | str | None) -> None:
        self.error = None if problem is None else str(problem)
        self._damage = problem if isinstance(problem, DamagedProjectError) else None
        self.notify_changed()

    @contextmanager
    def catch_user_errors(self) -> Iterator[None]:
        try:
            yield
        except UserError as error:
            self.show_error(error)

    def close(self) -> None:
        self._pictures.close()
        self._preloading.close()
        self.jobs.close()
        if self.edit_history:
            self.edit_history.close()

    def _back_up(self) -> None:
        """A backup that fails is said once, and stops nothing."""
        problem = self.edit_history.back_up_if_due() if self.edit_history else None
        if problem and str(problem) != self._backup_problem:
            self._backup_problem = str(problem)
            self.show_error(problem)

    def _preload(self) -> None:
        """Only once a photo is on show, so that it does not compete with the launch."""
        if self.loaded_photo and not (self._preloaded or os.path.lexists(self.project.path)):
            self._preloaded = True
            self._preloading.submit(lambda _: preload_alembic(), lambda _: None)

    def _starting_photo(self) -> str | None:
        """The first that is not done: where the work was left."""
        library = self.photo_index
        open_ones = (name for name in library.filtered_names if not library.summary(name).done)
        return next(open_ones, library.name_at_offset(None, 0))

    def _revisit(self, edit: Edit | None, verb: str) -> None:
        """Show what undoing or redoing has changed."""
        if edit is None:
            self.reload()
            return
        note = f"{verb}: {edit.title}"
        self.reload(edit.photo)
        if edit.photo not in (None, self.photo_name):
            self.go_to_photo(edit.photo)
        kinds = {type(change.record) for change in edit.changes}
        if PhotoSource in kinds or (PhotoEntry in kinds and edit.photo is None):
            self.rescan(after=partial(self.show_status, note))  # photos have come, gone or moved
        self.show_status(note)

    def _show(self, picture: LoadedPhoto) -> None:
        self.loaded_photo = picture
        stored = self.photo_labels.entry
        file = picture.entry
        if stored and stored.frame != file.frame:
            self.error = size_mismatch_message(picture.photo.path, file.frame, stored.frame)
        elif stored and stored.hash not in (None, file.hash):
            self.error = (
                f"{picture.photo.path}: the file has changed since it was labelled. "
                "If photos were renamed, press F5. If the labels still fit, mark it as done"
            )
        self.notify_changed()
