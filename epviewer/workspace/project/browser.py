"""The open project, its current photo, and what is selected on that."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Event

from epviewer.geometry.arrays import Floats
from epviewer.photos.spelling import NameSpeller
from epviewer.records.detections import SCORE_THRESHOLD
from epviewer.records.labels import Label, Shape, label_key
from epviewer.records.project import PhotoSource
from epviewer.store.connections import DamagedProjectError
from epviewer.store.project import PhotoLabels, Project, relative_posix_path
from epviewer.store.starting import default_labels
from epviewer.util.errors import UserError
from epviewer.util.text import format_count
from epviewer.workspace.background.jobs import JobQueue, PostCallback
from epviewer.workspace.background.photo_loader import LoadedPhoto, PhotoLoader
from epviewer.workspace.project import first_look, opening
from epviewer.workspace.project.edit_history import EditHistory
from epviewer.workspace.project.messages import UserMessages
from epviewer.workspace.project.photo_changes import changed_photo_warning
from epviewer.workspace.project.photo_index import PhotoFilter, PhotoIndex

PREFETCH_OFFSETS = (1, -1, 2)  # the rows, from the current photo's, that are decoded ahead
MAX_SCAN_DELAY_SECONDS = 1.0


class ProjectBrowser(UserMessages):
    """The part of `ProjectEditor` that opens a project, lists its photos and shows one of them.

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
        self.jobs = JobQueue(post, on_changed, self.show_error)  # the scans for photos
        self._reloaded_during_scan: set[str | None] = set()  # None stands for all photos
        self._was_rescan_refused = False
        self._may_scan = Event()  # set by a poll, which shows that the window is running
        self._photo_loader = PhotoLoader(post, self.show_error)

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
    def needs_rescan(self) -> bool:
        """Whether a scan is still owed, or is under way and may have missed the last write."""
        return self._was_rescan_refused or self.photo_index.is_partial or bool(self.jobs.pending)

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
            if opening.is_photo_path(paths[0]):
                self.rescan(names[0])
            elif edit_history.has_file and first_look.is_slow_to_scan(self.project):
                self._look_and_then_scan()
            else:
                self.rescan()
            return True
        return False

    def rescan(self, go_to: str | None = None, after: Callable[[], None] | None = None) -> bool:
        """List the photos afresh in the background, and go to one. Returns whether it has begun.

        With `after`, the user has not asked for it, so their work on the photo is not disturbed.
        """
        self._was_rescan_refused = not (self.edit_history and self.edit_history.is_saved)
        if self._was_rescan_refused:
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
            in_batches=self.photo_name is not None or after is not None,
        )
        self.jobs.submit(scan_photos, on_scan_done)
        return True

    def show_listing(
        self, scan: opening.PhotoIndexResult, edited_names: Iterable[str], after: Callable[[], None]
    ) -> None:
        """Take over a scan that another process made, since which some photos were edited."""
        self._reloaded_during_scan = set(edited_names)
        self._replace_photo_index(scan.photo_index)
        self._show_scan(scan, go_to=None, after=after)

    def complete_photo_index(self) -> None:
        """Read the summaries now, if the list is partial. Call this before deciding by them."""
        if self.photo_index.is_partial:
            with self.catch_user_errors():
                summaries = self.project.photo_summaries(draft_threshold=self.draft_threshold)
                self.photo_index.update_all(summaries)
                self.notify_changed()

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
        self.complete_photo_index()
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

    def poll(self) -> None:
        """Show what other windows have done. Call it now and then."""
        self._may_scan.set()
        if not self.edit_history or self.jobs.pending:
            return
        if self._was_rescan_refused and self.rescan(after=lambda: None):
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
        with project.reading():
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
            # One that was renamed or merged is now a synonym.
            key = label_key(self.current_label or "")
            candidates = [label for label in self.labels if key in label.keys] or self.labels
            self.current_label = candidates[0].name if candidates else None
        self.selected_ids &= {shape.id for shape in self.photo_labels.shapes}
        if not keep_status:
            self.status_message = None
        self.notify_changed()

    def close(self) -> None:
        self._photo_loader.close()
        self.jobs.close()
        if self.edit_history:
            self.edit_history.close()

    def _look_and_then_scan(self) -> None:
        """Show the first photo before the scan, which then waits for the window to be up."""

        def on_looked(photo_index: PhotoIndex | None) -> None:
            if photo_index is None:
                self._may_scan.set()
                return
            with self.catch_user_errors():
                self._replace_photo_index(photo_index)
                self.go_to_photo(photo_index.first_not_done())

        self._may_scan.clear()
        self._reloaded_during_scan.clear()
        look = partial(first_look.quick_photo_index, self.project, self.sources)
        self.jobs.submit(lambda _: look(), on_looked)
        self.jobs.submit(lambda _: self._may_scan.wait(MAX_SCAN_DELAY_SECONDS), lambda _: None)
        self.rescan(after=lambda: None)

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

    def _on_photo_loaded(self, loaded_photo: LoadedPhoto) -> None:
        self.loaded_photo = loaded_photo
        if warning := changed_photo_warning(self.photo_labels.entry, loaded_photo):
            self.error = warning
        self.notify_changed()
