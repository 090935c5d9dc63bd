"""The Label view's Edit and Labels menus."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from epviewer.ui.shell import icons, label_dialogs
from epviewer.ui.shell.action_context import ActionContext
from epviewer.ui.shell.action_spec import ActionPredicate, ActionSpec, MenuSpec
from epviewer.workspace.label import label_bulk_edits, label_edits, repairs, shape_edits
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.session import Session, ViewKind

ARROW_DIRECTIONS = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}
NUDGE_PIXELS = {"": 1, "Shift+": 10}  # by the modifier that is held with the arrow
DIGIT_KEYS = "1234567890"  # which choose the first ten labels


def edit_menu(context: ActionContext) -> MenuSpec:
    session = context.session
    editor = session.editor
    tools = session.tools

    def is_open() -> bool:
        return editor.edit_history is not None

    def is_editable() -> bool:
        return editor.is_editable

    def can_redo() -> bool:
        return bool(editor.edit_history and editor.edit_history.redo_stack)

    def has_selection() -> bool:
        return editor.is_editable and bool(editor.selected_ids)

    def can_paste() -> bool:
        return editor.is_editable and bool(editor.clipboard)

    def edit(
        title: str,
        shortcuts: str,
        make_edit: Callable[[ProjectEditor], object],
        is_enabled: ActionPredicate,
    ) -> ActionSpec:
        return ActionSpec(title, shortcuts, partial(make_edit, editor), is_enabled)

    actions = (
        ActionSpec("Undo", "Ctrl+Z", tools.undo, is_open, icon=icons.UNDO, shows_text=False),
        ActionSpec(
            "Redo", "Ctrl+Shift+Z Ctrl+Y", editor.redo, can_redo, icon=icons.REDO, shows_text=False
        ),
        ActionSpec("Finish the shape", "Return Enter", lambda: tools.current.finish(), is_editable),
        ActionSpec("Cancel", "Esc", tools.escape, ends_drag=False),
        edit("Select all", "Ctrl+A", shape_edits.select_all, is_editable),
        edit("Copy", "Ctrl+C", shape_edits.copy_selected, has_selection),
        edit("Paste", "Ctrl+V", shape_edits.paste, can_paste),
        edit("Duplicate", "Ctrl+D", shape_edits.duplicate_selected, has_selection),
        edit("Delete", "Del Backspace", shape_edits.delete_selected, has_selection),
        edit("Join into one", "J", shape_edits.join_selected, has_selection),
        edit("Split into parts", "Shift+J", shape_edits.split_selected, has_selection),
        edit("Fit an ellipse", "Shift+E", repairs.fit_ellipses, has_selection),
        edit("Lock or unlock", "K", shape_edits.toggle_lock, has_selection),
        edit("Hide or show", "H", shape_edits.toggle_hidden, has_selection),
        edit("Show all", "Shift+H", shape_edits.show_all, is_editable),
        ActionSpec(
            "Attributes",
            "I",
            lambda: label_dialogs.set_attributes(context.parent, editor),
            is_enabled=lambda: len(editor.selected_ids) == 1,
        ),
        *_nudge_actions(session),
    )
    return MenuSpec("Edit", ViewKind.LABEL, actions)


def labels_menu(context: ActionContext) -> MenuSpec:
    editor = context.session.editor

    def has_label() -> bool:
        return bool(editor.current_label)

    def asking(dialog: Callable[[QWidget, ProjectEditor], None]) -> Callable[[], None]:
        return partial(dialog, context.parent, editor)

    def move_to_top() -> None:
        label_edits.move_to_top(editor, label_dialogs.current_label(editor))

    def toggle_hidden() -> None:
        name = label_dialogs.current_label(editor).name
        label_edits.set_hidden(editor, name, name not in editor.hidden_labels)

    def rename() -> None:
        label_dialogs.rename_label(context.parent, context.session.many_photos.bulk_editor)

    def merge() -> None:
        label_dialogs.merge_label(context.parent, context.session.many_photos.bulk_editor)

    def delete() -> None:
        bulk_editor = context.session.many_photos.bulk_editor
        label_bulk_edits.delete_label(bulk_editor, label_dialogs.current_label(editor))

    actions = (
        ActionSpec("New label", "L", lambda: context.window.label_view.panel.new_label.setFocus()),
        ActionSpec("Rename label", "F2", rename, has_label),
        ActionSpec("Merge label", "", merge, lambda: len(editor.labels) > 1),
        ActionSpec("Label colour", "", asking(label_dialogs.set_colour), has_label),
        ActionSpec("Label synonyms", "", asking(label_dialogs.set_synonyms), has_label),
        ActionSpec("Move label to the top", "", move_to_top, has_label),
        ActionSpec("Hide or show label", "Alt+H", toggle_hidden, has_label),
        ActionSpec(
            "Show all labels",
            "",
            partial(label_edits.show_all_labels, editor),
            is_enabled=lambda: editor.hidden_labels,
        ),
        ActionSpec("Delete label", "", delete, has_label),
        *(_choose_label_action(editor, index) for index in range(len(DIGIT_KEYS))),
    )
    return MenuSpec("Labels", ViewKind.LABEL, actions)


def _nudge_actions(session: Session) -> list[ActionSpec]:
    actions = []
    for modifier, pixels in NUDGE_PIXELS.items():
        for arrow, (right, down) in ARROW_DIRECTIONS.items():
            action = ActionSpec(
                f"Nudge {arrow.lower()} by {pixels}",
                modifier + arrow,
                partial(session.tools.nudge, right * pixels, down * pixels),
                is_enabled=lambda: session.editor.is_editable,
                in_menu=False,
            )
            actions.append(action)
    return actions


def _choose_label_action(editor: ProjectEditor, index: int) -> ActionSpec:
    return ActionSpec(
        f"Label {index + 1}",
        DIGIT_KEYS[index],
        lambda: shape_edits.choose_label(editor, editor.labels[index].name),
        is_enabled=lambda: index < len(editor.labels),
        in_menu=False,
    )
