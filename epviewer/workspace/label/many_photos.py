"""The photos that are selected in the list, and what is done to all of them at once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from epviewer.priors.table_labels import table_label_names
from epviewer.workspace.label.photo_edits import (
    CopyHomography,
    MarkDone,
    SetSplit,
    WorkOutHomographies,
)
from epviewer.workspace.label.random_split import RandomSplit, SplitRecipe
from epviewer.workspace.project.bulk_editor import BulkEditor
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.project.photo_index import has_drafts


@dataclass(frozen=True)
class DoneCandidates:
    """The selected photos, by what marking them as done would mean."""

    labelled: list[str]
    drafted: list[str]  # their drafts would be accepted
    empty: list[str]  # they would count as having no objects


class ManyPhotos:
    """The selection is the current photo, unless the user has added others to it.

    It lasts until the user goes to a photo outside it, and has only photos that are listed.
    """

    def __init__(self, editor: ProjectEditor) -> None:
        self._editor = editor
        self.bulk_editor = BulkEditor(editor)
        self.jobs = self.bulk_editor.jobs
        self.chosen_names: frozenset[str] = frozenset()  # empty if only the current is selected
        self._photo_name: str | None = None  # these two are as `sync` last saw them
        self._listed_names: list[str] = []

    @property
    def selected_count(self) -> int:
        return len(self.chosen_names) or int(self._editor.photo_name is not None)

    @property
    def selected_names(self) -> list[str]:
        """In the order of the list."""
        if self.chosen_names:
            return [name for name in self._listed_names if name in self.chosen_names]
        return [self._editor.photo_name] if self._editor.photo_name else []

    def select(self, names: Iterable[str]) -> None:
        """Select these photos of the list. With none, the current one is selected."""
        chosen_names = frozenset(names)
        self.chosen_names = frozenset() if chosen_names == {self._photo_name} else chosen_names
        self._editor.notify_changed()

    def select_all(self) -> None:
        self.select(self._editor.photo_index.filtered_names)

    def sync(self) -> None:
        """Follow the current photo and the list."""
        editor = self._editor
        if editor.photo_name != self._photo_name:
            self._photo_name = editor.photo_name
            if editor.photo_name not in self.chosen_names:
                self.chosen_names = frozenset()
        if editor.photo_index.filtered_names is not self._listed_names:
            self._listed_names = editor.photo_index.filtered_names
            if self.chosen_names:
                self.chosen_names = self.chosen_names.intersection(self._listed_names)

    def set_split(self, split: str) -> None:
        """Put the selected photos in a split or, with an empty name, in none."""
        stored_names = self._editor.photo_index.stored_names
        self.bulk_editor.start(SetSplit(self.selected_names, stored_names, split))

    def split_at_random(self, names: Sequence[str], recipe: SplitRecipe) -> None:
        """Deal these photos out to splits, whether or not they have one."""
        photo_index = self._editor.photo_index
        with_splits = [name for name, summary in photo_index.summaries.items() if summary.split]
        self.bulk_editor.start(RandomSplit(names, photo_index.stored_names, with_splits, recipe))

    def done_candidates(self) -> DoneCandidates:
        candidates = DoneCandidates(labelled=[], drafted=[], empty=[])
        for name in self.selected_names:
            summary = self._editor.photo_index.summary(name)
            if has_drafts(summary):
                candidates.drafted.append(name)
            elif summary.shape_counts or summary.done:
                candidates.labelled.append(name)
            else:
                candidates.empty.append(name)
        return candidates

    def mark_done(self, names: Sequence[str], done: bool) -> None:
        """Mark photos as done, which accepts the drafts that show in them, or as not done."""
        editor = self._editor
        stored_names = editor.photo_index.stored_names
        self.bulk_editor.start(MarkDone(names, stored_names, done, editor.draft_threshold))

    def work_out_homographies(self) -> None:
        """Give the selected photos that have a table, but no homography, that of their labels."""
        editor = self._editor
        table_names = table_label_names(editor.labels)
        names = []
        for name in self.selected_names:
            summary = editor.photo_index.summary(name)
            has_table = not table_names.isdisjoint(summary.shape_counts)
            if has_table and not summary.plane_state.has_homography:
                names.append(name)
        if names:
            self.bulk_editor.start(WorkOutHomographies(names))
        else:
            editor.show_status("None of the selected photos has a table without a homography")

    def copy_homography(self) -> None:
        """Give the other selected photos the current one's homography and table."""
        editor = self._editor
        if editor.photo_name:
            stored_names = editor.photo_index.stored_names
            copy = CopyHomography(self.selected_names, stored_names, editor.photo_name)
            self.bulk_editor.start(copy)
