"""The list of all the menus, and those that every view has.

The menu bar, the toolbar and the shortcuts dialog are all built from these specs.
"""

from functools import partial

from epviewer.ui import style
from epviewer.ui.shell import (
    detector_menus,
    dialogs,
    icons,
    label_menus,
    scoring_menus,
    transfer_dialogs,
)
from epviewer.ui.shell.action_context import ActionContext, WindowControls
from epviewer.ui.shell.action_spec import ActionSpec, MenuSpec
from epviewer.ui.shell.dataset_menu import dataset_menu
from epviewer.ui.shell.drafts_menu import drafts_menu
from epviewer.ui.shell.history_dialog import HistoryDialog
from epviewer.ui.shell.photo_menu import photo_menu
from epviewer.ui.shell.table_menu import table_menu
from epviewer.ui.shell.tool_menu import tools_menu
from epviewer.workspace.session import Session, ViewKind


def create_menu_specs(context: ActionContext) -> tuple[MenuSpec, ...]:
    """Every menu, in the order of the menu bar."""
    return (
        _file_menu(context),
        _view_menu(context),
        photo_menu(context),
        label_menus.edit_menu(context),
        tools_menu(context),
        label_menus.labels_menu(context),
        drafts_menu(context),
        table_menu(context),
        dataset_menu(context),
        detector_menus.pursuit_menu(context),
        detector_menus.take_part_menu(context),
        scoring_menus.comparison_menu(context),
        scoring_menus.evaluation_menu(context),
        detector_menus.training_menu(context),
        detector_menus.networks_menu(context),
        _help_menu(context),
    )


def _file_menu(context: ActionContext) -> MenuSpec:
    session = context.session
    editor = session.editor
    window = context.window
    parent = context.parent

    def is_open() -> bool:
        return _has_project(session)

    def export_labels() -> None:
        transfer_dialogs.ExportDialog(parent, session).open()

    def export_view() -> None:
        context.exporter.export_widget(window.current_page)

    open_photo = partial(dialogs.open_photo, parent, editor, window.open)
    open_folder = partial(dialogs.open_folder, parent, editor, window.open)
    open_project = partial(dialogs.open_project, parent, editor, window.open)
    import_file = partial(transfer_dialogs.import_file, parent, session)
    import_folder = partial(transfer_dialogs.import_folder, parent, session)
    save_copy = partial(dialogs.save_copy, parent, editor)
    actions = (
        ActionSpec("Open photo", "Ctrl+O", open_photo),
        ActionSpec("Open folder", "Ctrl+Shift+O", open_folder),
        ActionSpec("Open project", "", open_project),
        ActionSpec("Open the demo", "", window.open_demo),
        ActionSpec("Import labels", "Ctrl+I", import_file, is_open),
        ActionSpec("Import a folder of labels", "Ctrl+Shift+I", import_folder, is_open),
        ActionSpec("Export labels", "Ctrl+E", export_labels, is_open),
        ActionSpec("Export this view", "Ctrl+Shift+E", export_view, is_open),
        ActionSpec(
            "History", "Ctrl+Shift+H", lambda: HistoryDialog(parent, session).open(), is_open
        ),
        ActionSpec("Save the project elsewhere", "", save_copy, is_open),
        ActionSpec("Quit", "Ctrl+Q", window.close),
    )
    return MenuSpec("File", None, actions)


def _view_menu(context: ActionContext) -> MenuSpec:
    session = context.session
    actions = (
        _view_action(session, ViewKind.LABEL, "Ctrl+1", icons.LABEL),
        _view_action(session, ViewKind.PURSUE, "Ctrl+2", icons.PURSUE),
        _view_action(session, ViewKind.COMPARE, "Ctrl+3", icons.COMPARE),
        _view_action(session, ViewKind.EVALUATE, "Ctrl+4", icons.EVALUATE),
        _view_action(session, ViewKind.MODEL, "Ctrl+5", icons.MODEL),
        ActionSpec("Fit", "F", context.window.zoom_to_fit, lambda: session.editor.loaded_photo),
        *(_theme_action(context.window, name) for name in style.THEMES),
    )
    return MenuSpec("View", None, actions)


def _help_menu(context: ActionContext) -> MenuSpec:
    actions = (
        ActionSpec("Keys", "F1 ?", context.window.show_shortcuts),
        ActionSpec("About", "", lambda: dialogs.show_about(context.parent)),
    )
    return MenuSpec("Help", None, actions)


def _view_action(session: Session, view: ViewKind, shortcut: str, icon: str) -> ActionSpec:
    return ActionSpec(
        view.value,
        shortcut,
        lambda: session.show_view(view),
        is_enabled=lambda: _has_project(session),
        icon=icon,
        is_checked=lambda: session.view is view,
    )


def _theme_action(window: WindowControls, name: str) -> ActionSpec:
    return ActionSpec(
        f"{name.capitalize()} theme",
        "",
        lambda: window.set_theme(name),
        is_checked=lambda: window.theme == name,
    )


def _has_project(session: Session) -> bool:
    return session.editor.edit_history is not None
