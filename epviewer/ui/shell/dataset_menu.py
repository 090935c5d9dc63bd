"""The Label view's Dataset menu: what concerns many photos at once."""

from dataclasses import replace
from functools import partial

from epviewer.ui.shell import photo_dialogs
from epviewer.ui.shell.action_context import ActionContext
from epviewer.ui.shell.action_spec import ActionSpec, MenuSpec
from epviewer.workspace.session import ViewKind


def dataset_menu(context: ActionContext) -> MenuSpec:
    """It is the context menu of the list of photos too."""
    session = context.session
    editor = session.editor
    many_photos = session.many_photos
    parent = context.parent

    def has_labels() -> bool:
        return bool(editor.labels)

    def has_photos() -> bool:
        return bool(editor.photo_index.filtered_names)

    def has_selection() -> bool:
        return many_photos.selected_count > 0

    def can_copy_homography() -> bool:
        return bool(many_photos.chosen_names and editor.photo_labels.plane)

    def split_at_random() -> None:
        photo_dialogs.RandomSplitDialog(parent, session).open()

    def mark_not_done() -> None:
        many_photos.mark_done(many_photos.selected_names, done=False)

    def draft() -> None:
        session.drafter.draft_photos(many_photos.selected_names)

    def with_complete_index(action: ActionSpec) -> ActionSpec:
        def run() -> None:
            editor.complete_photo_index()
            action.run()

        return replace(action, run=run)

    set_split = partial(photo_dialogs.set_split, parent, session)
    mark_done = partial(photo_dialogs.mark_done, parent, session)
    actions = (
        ActionSpec("Select all photos", "Ctrl+Shift+A", many_photos.select_all, has_photos),
        ActionSpec("Set the split of the selected", "Shift+U", set_split, has_selection),
        ActionSpec("Mark the selected as done", "M", mark_done, has_selection, repeats=False),
        ActionSpec("Mark the selected as not done", "Shift+M", mark_not_done, has_selection),
        ActionSpec("Draft the selected", "", draft, has_selection),
        ActionSpec(
            "Copy this homography to the selected",
            "",
            many_photos.copy_homography,
            can_copy_homography,
        ),
        ActionSpec(
            "Work out the homographies of the selected",
            "",
            many_photos.work_out_homographies,
            has_selection,
        ),
        ActionSpec("Split at random", "", split_at_random, has_photos),
        ActionSpec(
            "Crops by label", "Ctrl+6", lambda: context.window.label_view.show_crops(), has_labels
        ),
        ActionSpec(
            "Statistics", "Ctrl+7", lambda: context.window.label_view.show_statistics(), has_labels
        ),
    )
    return MenuSpec("Dataset", ViewKind.LABEL, tuple(map(with_complete_index, actions)))
