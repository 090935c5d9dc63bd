"""The Label view's Drafts menu."""

from epviewer.ui.label import finishing
from epviewer.ui.shell import icons, preferences
from epviewer.ui.shell.action_context import ActionContext
from epviewer.ui.shell.action_spec import ActionSpec, MenuSpec
from epviewer.workspace.session import ViewKind


def drafts_menu(context: ActionContext) -> MenuSpec:
    session = context.session
    editor = session.editor
    suggester = session.suggester
    drafter = session.drafter

    def is_editable() -> bool:
        return editor.is_editable

    def has_drafts() -> bool:
        return editor.is_editable and bool(suggester.drafts)

    def toggle_drafting_ahead() -> None:
        drafter.set_drafting_ahead(not drafter.is_drafting_ahead)
        preferences.set_drafts_ahead(drafter.is_drafting_ahead)

    actions = (
        ActionSpec("Suggest", "G", drafter.suggest, is_editable, icon=icons.SUGGEST, repeats=False),
        ActionSpec(
            "Draft ahead",
            "Shift+G",
            toggle_drafting_ahead,
            is_checked=lambda: drafter.is_drafting_ahead,
            repeats=False,
        ),
        ActionSpec(
            "Accept and go on",
            "Shift+W",
            lambda: finishing.finish_photo(context.parent, session, accepts_shown=True),
            is_editable,
            icon=icons.ACCEPT,
            repeats=False,
        ),
        ActionSpec("Accept", "Y", suggester.accept, has_drafts),
        ActionSpec("Fix", "X", suggester.start_fixing, has_drafts),
        ActionSpec(
            "Reject", "N", suggester.reject, has_drafts, icon=icons.REJECT, shows_text=False
        ),
        ActionSpec("Accept all", "Shift+Y", lambda: suggester.accept(True), has_drafts),
        ActionSpec("Reject all", "Shift+N", lambda: suggester.reject(True), has_drafts),
    )
    return MenuSpec("Drafts", ViewKind.LABEL, actions)
