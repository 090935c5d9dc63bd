"""The open project, its current photo, and what is selected on that."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

from epviewer.geometry.arrays import Floats
from epviewer.photos.spelling import NameSpeller
from epviewer.records.detections import SCORE_THRESHOLD
from epviewer.records.labels import Label, Shape
from epviewer.records.project import PhotoEntry, PhotoSource, Sketch
from epviewer.store.connections import DamagedProjectError
from epviewer.store.edits import Edit, EditConflictError, RecordChange, additions_of
from epviewer.store.format_versions import preload_alembic
from epviewer.store.history.stored_history import HistoryStep
from epviewer.store.project import PhotoLabels, Project, relative_posix_path
from epviewer.store.schema import StoredRecord
from epviewer.store.starting import default_labels
from epviewer.util.errors import UserError
from epviewer.util.text import format_count
from epviewer.workspace.background.jobs import JobQueue, PostCallback
from epviewer.workspace.background.photo_loader import LoadedPhoto, PhotoLoader
from epviewer.workspace.project import opening
from epviewer.workspace.project.edit_history import EditHistory
from epviewer.workspace.project.messages import UserMessages
from epviewer.workspace.project.photo_changes import changed_photo_warning, relinking_changes
from epviewer.workspace.project.photo_index import PhotoFilter, PhotoIndex
from epviewer.workspace.project.table_changes import changes_with_planes, with_table_changes

PREFETCH_OFFSETS = (1, -1, 2)  # the rows, from the current photo's, that are decoded ahead


class ProjectEditor(UserMessages):
    """The open project as the window sees it. Every edit goes through `commit` or its like.

    Call it from one thread only; `notify_changed` is called on that thread.
    """

    def __init__(self, post: PostCallback, on_changed: Callable[[], None]) -> None:
        super().__init__(on_changed)
        self.post = post
        self.opened_path: Path | None = None
        self.sources: list[str] = []  # the folders and photos that were opened
        self.edit_history: EditHistory | None = None  # None until a project is open
        self.photo_index = PhotoIndex((), {}, set())
        self.labels: list[Label] = []
        self.current_label: str | None = None  # what the next shape gets
        self.photo_name: str | None = None  # of the current photo
        self.loaded_photo: LoadedPhoto | None = None  # None until that is decoded
        self.photo_labels = PhotoLabels()  # without the faint drafts
        self.faint_drafts: tuple[Shape, ...] = ()  # which score too little to be shown
        self.draft_threshold = SCORE_THRESHOLD  # the score from which drafts are shown
        self.hidden_labels: frozenset[str] = frozenset()  # whose shapes are not painted
        self.selected_ids: frozenset[str] = frozenset()
        self.focus_box: Floats | None = None  # pixels that the canvas is to zoom to, once
        self.clipboard: tuple[Shape, ...] = ()
        self.jobs = JobQueue(post, on_changed, self.show_error)  # the scans for photos
        # Given the stack for Undo or Redo, it may take over the last step, and says if it has.
        self.reverse_if_large: Callable[[list[str]], bool] = lambda _: False
        self._reloaded_during_scan: set[str | None] = set()  # None stands for all photos
        self._photo_loader = PhotoLoader(post, self.show_error)
        self._preload_jobs = JobQueue(post, on_changed, self.show_error)
        self._has_preloaded = False
        self._shown_backup_error: str | None = None

    @property
    def project(self) -> Project:
        """The open project, with any unsaved edits in it. Read from it, but do not write."""
        assert self.edit_history is not None
        return self.edit_history.project

    @property
    def is_editable(self) -> bool:
        """Whether the current photo is decoded, and has the size that its labels were made for."""
        if self.loaded_photo is None:
            return False
        stored_entry = self.photo_labels.entry
        return not stored_entry or stored_entry.frame == self.loaded_photo.entry.frame

    @property
    def all_shapes(self) -> tuple[Shape, ...]:
        """The current photo's shapes, and its faint drafts too."""
        return self.photo_labels.shapes + self.faint_drafts

    @property
    def selected_shapes(self) -> list[Shape]:
        return [shape for shape in self.photo_labels.shapes if shape.id in self.selected_ids]

    @property
    def selected_drafts(self) -> list[Shape]:
        return [shape for shape in self.selected_shapes if shape.draft]

    @property
    def damaged_project(self) -> Path | None:
        """The project to restore, while an error about its damage is shown."""
        if self.error and self._damage:
            return self._damage.path
        if not (self.edit_history and self.edit_history.unsaved_count):
            return None
        error = self.edit_history.write_error
        return error.path if isinstance(error, DamagedProjectError) else None

    def open(self, paths: Sequence[Path]) -> bool:
        """Open a project, a folder, or some photos. If that fails, what is open stays open."""
        with self.catch_user_errors():
            file = opening.find_project_file(paths[0])
            sources = [path for path in paths if path.is_dir() or opening.is_photo_path(path)]
            folder = file.resolve().parent
            speller = NameSpeller(folder)
            names = [speller.spell(relative_posix_path(folder, path)) for path in sources]
            edit_history = EditHistory(file, (*map(PhotoSource, names), *default_labels()))
            self.jobs.discard_pending()
            if self.edit_history:
                self.edit_history.close()
            self.opened_path = paths[0]
            self.edit_history = edit_history
            self.sources = names
            self.photo_index = PhotoIndex((), {}, set())
            self.labels = []
            self.hidden_labels = frozenset()
            self.current_label = None
            self.go_to_photo(None)
            self.rescan(names[0] if opening.is_photo_path(paths[0]) else None)
            return True
        return False

    def add_photos(self, paths: Sequence[Path]) -> None:
        """Add photos or folders to the open project, and go to the first."""
        with self.catch_user_errors():
            sources = {PhotoSource(self.project.relative_name(path)) for path in paths}
            known = {*self.project.records(PhotoSource), *map(PhotoSource, self.sources)}
            self.commit_to_project("Add photos", additions_of(sources - known))
            self.rescan(self.project.relative_name(paths[0]))

    def rescan(self, go_to: str | None = None, after: Callable[[], None] | None = None) -> bool:
        """List the photos afresh in the background, and go to one. Returns whether it has begun.

        With `after`, the user has not asked for it, so their work on the photo is not disturbed.
        """
        if not self.edit_history or self.edit_history.unsaved_count or self.edit_history.is_paused:
            return False
        if not self.jobs.pending:
            self._reloaded_during_scan.clear()

        def on_scan_done(scan: opening.PhotoIndexResult | DamagedProjectError) -> None:
            if isinstance(scan, DamagedProjectError):
                self.show_error(scan)
                return
            with self.catch_user_errors():
                self._replace_photo_index(scan.photo_index)
                self._show_scan(scan, go_to, after)

        scan_photos = partial(
            opening.build_photo_index,
            self.project,
            self.sources,
            self.draft_threshold,
            in_batches=self.photo_name is not None,
        )
        self.jobs.submit(scan_photos, on_scan_done)
        return True

    def go_to_photo(self, name: str | None) -> None:
        """Make a photo the current one. Its labels are there at once, and its pixels soon."""
        self.photo_name = name
        self.loaded_photo = None
        self.focus_box = None
        self._set_photo_labels(PhotoLabels())
        self.selected_ids = frozenset()
        self._clear_messages()
        if name is not None:
            with self.catch_user_errors():
                self._set_photo_labels(self.project.photo_labels(name))
                files = [(self.project.absolute_path(name), name)]
                for offset in PREFETCH_OFFSETS:
                    if neighbour := self.photo_index.name_at_offset(name, offset):
                        files.append((self.project.absolute_path(neighbour), neighbour))
                self._photo_loader.request(files, self._on_photo_loaded)
        self.notify_changed()

    def go_by_offset(self, offset: int) -> None:
        """Go down the filtered list of photos by some rows, or up it."""
        if name := self.photo_index.name_at_offset(self.photo_name, offset):
            self.go_to_photo(name)

    def go_to_next_unlabelled(self) -> None:
        if name := self.photo_index.next_unlabelled(self.photo_name):
            self.go_to_photo(name)
        else:
            self.show_status("No other photo in the list is unlabelled")

    def set_filter(self, photo_filter: PhotoFilter) -> None:
        self.photo_index.set_filter(photo_filter)
        self.notify_changed()

    def select(self, shape_ids: Iterable[str]) -> None:
        """Select these shapes of the current photo, and no others."""
        self.selected_ids = frozenset(shape_ids)
        self.notify_changed()

    def look_at(self, box: Floats) -> None:
        """Have the canvas zoom to a box of the current photo, as soon as that is loaded."""
        self.focus_box = box
        self.notify_changed()

    def set_draft_threshold(self, threshold: float, recount: bool = True) -> None:
        """Show drafts from this score on. Without `recount`, the list of photos lags behind."""
        self.draft_threshold = threshold
        if recount:
            self.photo_index.count_drafts_from(threshold)
        if self.edit_history:
            with self.catch_user_errors():
                self.reload_photos((), keep_status=True)

    def commit(
        self,
        title: str,
        changes: Iterable[RecordChange],
        loaded_photo: LoadedPhoto | None = None,
        undoable: bool = True,
    ) -> None:
        """Make an edit of one photo, by default the current one. `title` is what Undo calls it."""
        changes = [change for change in changes if change.before != change.after]
        if not changes or not self.edit_history or not (loaded_photo or self.is_editable):
            return
        loaded_photo = loaded_photo or self.loaded_photo
        assert loaded_photo is not None
        file_entry = loaded_photo.entry
        if undoable and file_entry.path == self.photo_name:
            changes = with_table_changes(changes, loaded_photo, self.photo_labels, self.labels)
        elif undoable:
            changes = changes_with_planes(self.project, changes)
        changes += relinking_changes(self.photo_labels.entry, file_entry, changes)
        for change in changes:
            if isinstance(change.record, Sketch):
                sketch = cast(Sketch | None, change.after)
                self.photo_labels = replace(self.photo_labels, sketch=sketch)
        if all(isinstance(change.record, Sketch) for change in changes):
            undoable = False
        label_names = {getattr(record, "label", None) for change in changes for record in change}
        labels = [label for label in self.labels if label.name in label_names]
        edit = Edit(
            title, tuple(changes), prerequisites=(file_entry, *labels), photo=file_entry.path
        )
        with self.catch_user_errors():
            self.edit_history.apply(edit, undoable)
            self.reload(file_entry.path)

    def commit_to_project(self, title: str, changes: Sequence[RecordChange]) -> None:
        """Make an edit that may touch any photo, or the project's labels."""
        if changes and self.edit_history:
            with self.catch_user_errors():
                edit = Edit(title, tuple(changes))
                self.edit_history.apply(edit)
                self.reload_photos(edit.touched_photos())

    def commit_to_photos(
        self,
        title: str,
        changes: Sequence[RecordChange],
        prerequisites: Iterable[StoredRecord] = (),
    ) -> None:
        """Make an edit of some photos. Only those are read again, which is quick."""
        if changes and self.edit_history:
            with self.catch_user_errors():
                changes = changes_with_planes(self.project, changes)
                edit = Edit(title, tuple(changes), tuple(prerequisites))
                self.edit_history.apply(edit)
                self.reload_photos(edit.touched_photos())

    def commit_in_background(self, plan: Callable[[Project], Edit], photo: str) -> Edit | None:
        """Make an edit of one photo that is not the user's, as `apply_in_background` says."""
        assert self.edit_history is not None
        edit = self.edit_history.apply_in_background(plan)
        self.reload_photos([photo], keep_status=True)
        return edit

    def undo(self) -> None:
        assert self.edit_history is not None
        if self.reverse_if_large(self.edit_history.undo_stack):
            return
        if self.edit_history.can_undo:
            with self.catch_user_errors():
                self._show_reversed(self.edit_history.undo(), "Undid")
        else:
            self.show_status("That can be undone once the import has ended")

    def redo(self) -> None:
        assert self.edit_history is not None
        if self.reverse_if_large(self.edit_history.redo_stack):
            return
        with self.catch_user_errors():
            self._show_reversed(self.edit_history.redo(), "Redid")

    def reverse_history_step(self, step: HistoryStep) -> None:
        """Undo or redo any step of the history. Raises a UserError that says why it cannot."""
        assert self.edit_history is not None
        self._show_reversed(self.edit_history.reverse(step), "Redid" if step.undone else "Undid")

    def resolve_unsaved_edit(self, keep: bool) -> None:
        """Try the first unsaved edit again, over another window's if need be, or give it up."""
        assert self.edit_history is not None
        with self.catch_user_errors():
            if keep:
                is_conflict = isinstance(self.edit_history.write_error, EditConflictError)
                self.edit_history.retry_writes(force=is_conflict)
            else:
                self.edit_history.discard_first_unsaved()
            self.reload()

    def save_copy(self, path: Path) -> None:
        """Go on in a new file, which has the edits that could not be written too."""
        assert self.edit_history is not None
        with self.catch_user_errors():
            self.project.copy_to(path)
            with Project.open(path) as copy:
                paths = map(self.project.absolute_path, self.sources)
                sources = tuple(PhotoSource(copy.relative_name(source)) for source in paths)
                copy.apply(Edit("Copy", changes=(), prerequisites=sources))
            self.open([path])

    def poll(self) -> None:
        """Show what other windows have done, and back up if it is time. Call it now and then."""
        self._preload_alembic()
        self._back_up_if_due()
        if not self.edit_history or self.jobs.pending:
            return
        try:
            if self.edit_history.has_external_changes():
                names_before = self.photo_index.stored_names
                self.reload_photos(self.edit_history.externally_changed_photos(), keep_status=True)
                if names_before - self.photo_index.stored_names:  # photos moved, or were forgotten
                    self.rescan()
        except UserError:
            return  # the other window is in the middle of a write

    def reload(self, photo: str | None = None) -> None:
        """Read the project again after a change to one photo or, with None, to anything."""
        self.reload_photos(None if photo is None else {photo} - {""})

    def reload_photos(self, photos: Collection[str] | None, keep_status: bool = False) -> None:
        """Read the project again after a change to some photos or, with None, to anything."""
        project = self.project
        if self.jobs.pending:
            self._reloaded_during_scan.update([None] if photos is None else photos)
        with project.database.transaction():
            self.labels = project.labels()
            summaries = project.photo_summaries(photos, self.draft_threshold)
            if photos is None:
                self.photo_index.update_all(summaries)
            else:
                self.photo_index.update_photos(summaries, photos)
            if self.photo_name is not None:
                # The stored sketch may be another window's, so it is read only with a new photo.
                stored = project.photo_labels(self.photo_name)
                self._set_photo_labels(replace(stored, sketch=self.photo_labels.sketch))
        if self.current_label not in [label.name for label in self.labels]:
            self.current_label = self.labels[0].name if self.labels else None
        self.selected_ids &= {shape.id for shape in self.photo_labels.shapes}
        if not keep_status:
            self.status_message = None
        self.notify_changed()

    def close(self) -> None:
        self._photo_loader.close()
        self._preload_jobs.close()
        self.jobs.close()
        if self.edit_history:
            self.edit_history.close()

    def _set_photo_labels(self, stored: PhotoLabels) -> None:
        threshold = self.draft_threshold
        shown = tuple(shape for shape in stored.shapes if not shape.is_faint(threshold))
        self.photo_labels = replace(stored, shapes=shown)
        self.faint_drafts = tuple(shape for shape in stored.shapes if shape.is_faint(threshold))

    def _replace_photo_index(self, photo_index: PhotoIndex) -> None:
        """Take over a scan's list, and add what was edited while the scan ran."""
        photo_index.count_drafts_from(self.draft_threshold)
        photo_index.set_filter(self.photo_index.filter)
        self.photo_index = photo_index
        names = {*self._reloaded_during_scan, self.photo_name or ""}
        self.reload_photos(None if None in names else [name for name in names if name])

    def _show_scan(
        self, scan: opening.PhotoIndexResult, go_to: str | None, after: Callable[[], None] | None
    ) -> None:
        names = scan.photo_index.names
        wanted_name = go_to or self.photo_name
        if wanted_name not in names:
            self.go_to_photo(self.photo_index.first_not_done())
        elif not (after and self.loaded_photo):
            self.go_to_photo(wanted_name)
        if scan.moved_count:
            moved = format_count(scan.moved_count, "photo")
            self.show_status(f"The labels of {moved} followed their files")
        if after:
            after()
            return
        assert self.opened_path is not None
        if warning := opening.nearby_project_warning(self.opened_path, scan.nested_projects):
            self.show_error(warning)
        elif not names:
            self.show_error(f"{self.opened_path}: no photos in it; drop some here")

    def _back_up_if_due(self) -> None:
        """A backup that fails is reported once, and stops nothing."""
        error = self.edit_history.back_up_if_due() if self.edit_history else None
        if error and str(error) != self._shown_backup_error:
            self._shown_backup_error = str(error)
            self.show_error(error)

    def _preload_alembic(self) -> None:
        """A new project's first edit needs it. Waiting for a photo keeps it out of the launch."""
        if self.loaded_photo and not (self._has_preloaded or os.path.lexists(self.project.path)):
            self._has_preloaded = True
            self._preload_jobs.submit(lambda _: preload_alembic(), lambda _: None)

    def _show_reversed(self, edit: Edit | None, verb: str) -> None:
        """Show what undoing or redoing has changed."""
        if edit is None:
            self.reload()
            return
        message = f"{verb}: {edit.title}"
        photos = edit.touched_photos()
        self.reload_photos(photos)
        if edit.photo not in (None, self.photo_name):
            self.go_to_photo(edit.photo)
        record_types = {type(change.record) for change in edit.changes}
        has_new_entries = PhotoEntry in record_types and edit.photo is None and photos is None
        if PhotoSource in record_types or has_new_entries:
            self.rescan(after=partial(self.show_status, message))  # photos came, went or moved
        self.show_status(message)

    def _on_photo_loaded(self, loaded_photo: LoadedPhoto) -> None:
        self.loaded_photo = loaded_photo
        if warning := changed_photo_warning(self.photo_labels.entry, loaded_photo):
            self.error = warning
        self.notify_changed()
