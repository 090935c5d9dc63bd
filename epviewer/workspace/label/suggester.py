"""Going through a photo's drafts one key at a time."""

from epviewer.records.labels import Shape
from epviewer.store.edits import removals_of
from epviewer.util.text import format_count
from epviewer.workspace.label.drafts import accepting_changes, doubtful_first
from epviewer.workspace.label.finishing import is_in_sight
from epviewer.workspace.label.tools.base import Tool
from epviewer.workspace.label.tools.toolbox import Toolbox
from epviewer.workspace.project.editor import ProjectEditor


class Suggester:
    """Lets the user accept, fix or reject the drafts that are shown. `Drafter` makes them."""

    def __init__(self, editor: ProjectEditor, toolbox: Toolbox) -> None:
        self._editor = editor
        self._toolbox = toolbox
        self.fixing_id: str | None = None  # of the draft that the next shape replaces

    @property
    def drafts(self) -> list[Shape]:
        """The current photo's drafts that are in sight, the doubtful ones first."""
        editor = self._editor
        shapes = doubtful_first(editor.photo_labels.shapes)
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
