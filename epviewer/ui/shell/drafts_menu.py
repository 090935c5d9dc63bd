"""The Label view's Drafts menu."""

from epviewer.ui.shell import icons
from epviewer.ui.shell.action_context import ActionContext
from epviewer.ui.shell.action_spec import ActionSpec, MenuSpec
from epviewer.workspace.session import ViewKind


def drafts_menu(context: ActionContext) -> MenuSpec:
    session = context.session
    editor = session.editor
    suggester = session.suggester

    def can_suggest() -> bool:
        return editor.is_editable and not suggester.jobs.pending

    def has_drafts() -> bool:
        return editor.is_editable and bool(suggester.drafts)

    actions = (
        ActionSpec("Suggest", "G", suggester.suggest, can_suggest, icon=icons.SUGGEST),
        ActionSpec("Accept", "Y", suggester.accept, has_drafts, icon=icons.ACCEPT),
        ActionSpec("Fix", "X", suggester.start_fixing, has_drafts, icon=icons.FIX),
        ActionSpec("Reject", "N", suggester.reject, has_drafts, icon=icons.REJECT),
        ActionSpec("Accept all", "Shift+Y", lambda: suggester.accept(True), has_drafts),
        ActionSpec("Reject all", "Shift+N", lambda: suggester.reject(True), has_drafts),
    )
    return MenuSpec("Drafts", ViewKind.LABEL, actions)
