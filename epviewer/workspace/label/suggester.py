"""Going through a photo's drafts one key at a time."""

from epviewer.records.labels import Shape
from epviewer.store.edits import removals_of
from epviewer.util.text import format_count
from epviewer.workspace.label.drafts import accepting_changes, doubtful_ids
from epviewer.workspace.label.shape_edits import is_in_sight
from epviewer.workspace.label.tools.base import Tool
from epviewer.workspace.label.tools.toolbox import Toolbox
from epviewer.workspace.project.editor import ProjectEditor


class Suggester:
    """Lets the user accept, fix or reject the drafts that are shown. `Drafter` makes them."""

    def __init__(self, editor: ProjectEditor, toolbox: Toolbox) -> None:
        self._editor = editor
        self._toolbox = toolbox
        self.fixing_id: str | None = None  # of the draft that the next shape replaces
        # The slider's score at which the user has agreed to drop the likely drafts that it hides.
        self.agreed_threshold: float | None = None
        self._doubtful_ids: frozenset[str] = frozenset()
        self._doubt_key: object = None  # all that those depend on

    @property
    def doubtful_ids(self) -> frozenset[str]:
        """Of the current photo's drafts that are to stand out."""
        editor = self._editor
        key = editor.photo_labels, editor.labels
        if key != self._doubt_key:
            self._doubtful_ids = doubtful_ids(editor.photo_labels, editor.labels)
        self._doubt_key = key
        return self._doubtful_ids

    @property
    def shapes_by_doubt(self) -> list[Shape]:
        """The current photo's shapes in their order, but with the doubtful drafts first."""
        doubtful = self.doubtful_ids
        return sorted(self._editor.photo_labels.shapes, key=lambda shape: shape.id not in doubtful)

    @property
    def drafts(self) -> list[Shape]:
        """The current photo's drafts that are in sight, the doubtful ones first."""
        editor = self._editor
        shapes = self.shapes_by_doubt
        return [shape for shape in shapes if shape.draft and is_in_sight(editor, shape)]

    def accept(self, all_drafts: bool = False) -> None:
        """Turn the selected drafts, or all, into ordinary shapes, and go on to the next."""
        drafts = self.drafts if all_drafts else self._drafts_to_judge()
        if drafts:
            title = f"Accept {format_count(len(drafts), 'draft')}"
            self._editor.commit(title, accepting_changes(drafts))
            self._select_next_draft()

    def reject(self, all_drafts: bool = False) -> None:
        """Delete the selected drafts, or all, and go on to the next."""
        drafts = self.drafts if all_drafts else self._drafts_to_judge()
        if drafts:
            self._editor.commit(f"Reject {format_count(len(drafts), 'draft')}", removals_of(drafts))
            self._select_next_draft()

    def start_fixing(self) -> None:
        """Let the next shape that is drawn take the selected draft's label and its place."""
        if drafts := self._drafts_to_judge():
            editor = self._editor
            editor.select([drafts[0].id])
            self._toolbox.activate(self._toolbox.last_shape_tool, keep_selection=True)
            editor.current_label = drafts[0].label
            self.fixing_id = drafts[0].id
            editor.notify_changed()

    def activate_tool(self, tool: Tool) -> None:
        """Switch tools. A draft that is being fixed stays selected, so any tool may fix it."""
        self._toolbox.activate(tool, keep_selection=self.fixing_id is not None)

    def sync(self) -> None:
        """Notice that fixing has ended and, if the draft was replaced, go on to the next."""
        has_given_up = self._toolbox.is_resting
        if self.fixing_id and (has_given_up or self.fixing_id not in self._editor.selected_ids):
            is_fixed = self.fixing_id not in [draft.id for draft in self.drafts]
            self.fixing_id = None
            if is_fixed and self.drafts:
                self._select_next_draft()

    def _drafts_to_judge(self) -> list[Shape]:
        """The selected drafts. With none, the first is selected, so that it is seen first."""
        drafts = self._editor.selected_drafts
        if not drafts:
            self._select_next_draft()
        return drafts

    def _select_next_draft(self) -> None:
        self._editor.select(draft.id for draft in self.drafts[:1])
        if self.drafts:
            self._toolbox.rest()
