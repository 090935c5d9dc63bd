"""The Label view's Table menu."""

from epviewer.ui.shell.action_context import ActionContext
from epviewer.ui.shell.action_spec import ActionSpec, MenuSpec
from epviewer.workspace.label import table_plane
from epviewer.workspace.session import ViewKind


def table_menu(context: ActionContext) -> MenuSpec:
    editor = context.session.editor
    actions = (
        ActionSpec(
            "Remove the homography",
            "",
            lambda: table_plane.clear_plane(editor),
            is_enabled=lambda: editor.photo_labels.plane is not None,
        ),
    )
    return MenuSpec("Table", ViewKind.LABEL, actions)
