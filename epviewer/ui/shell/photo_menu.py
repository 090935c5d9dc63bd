"""The Photo menu."""

from epviewer.ui.label import finishing
from epviewer.ui.shell.action_context import ActionContext
from epviewer.ui.shell.action_spec import ActionSpec, MenuSpec
from epviewer.workspace.label import label_edits
from epviewer.workspace.session import ViewKind


def photo_menu(context: ActionContext) -> MenuSpec:
    session = context.session
    editor = session.editor

    def is_open() -> bool:
        return editor.edit_history is not None

    def is_labelling() -> bool:
        return editor.is_editable and session.view is ViewKind.LABEL

    actions = (
        ActionSpec("Previous photo", "A PgUp", lambda: editor.go_by_offset(-1), is_open),
        ActionSpec("Next photo", "D PgDown", lambda: editor.go_by_offset(1), is_open),
        ActionSpec("Next unlabelled", "U", editor.go_to_next_unlabelled, is_open),
        ActionSpec(
            "Done, and next",
            "W Ctrl+Return",
            lambda: finishing.finish_photo(context.parent, session),
            is_labelling,
            repeats=False,
        ),
        ActionSpec("Look for photos again", "F5", editor.rescan, is_open),
        ActionSpec(
            "Forget this photo's labels",
            "",
            lambda: label_edits.forget_photo(editor),
            is_enabled=lambda: editor.photo_name,
        ),
    )
    return MenuSpec("Photo", None, actions)
