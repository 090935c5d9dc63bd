"""The menus of the views that work with the detector."""

from collections.abc import Callable
from functools import partial

from epviewer.geometry.annocells import LEVEL_COUNT
from epviewer.ui.figures import image_files
from epviewer.ui.shell import icons
from epviewer.ui.shell.action_context import ActionContext
from epviewer.ui.shell.action_spec import ActionSpec, MenuSpec
from epviewer.workspace.pursue.playback import Playback
from epviewer.workspace.session import Session, ViewKind


def networks_menu(context: ActionContext) -> MenuSpec:
    session = context.session

    def open_dialog() -> None:
        from epviewer.ui.shell import networks_dialog  # which a launch need not wait for

        networks_dialog.open_networks_dialog(context.parent, session)

    choose = ActionSpec(
        "Choose networks and labels",
        "Ctrl+K",
        open_dialog,
        is_enabled=lambda: session.can_choose_networks,
        icon=icons.NETWORKS,
        is_checked=lambda: session.networks.options,
        on_toolbar=False,  # the settings bar shows its button
    )
    cancel = ActionSpec("Cancel their work", "Ctrl+.", session.cancel, lambda: session.can_cancel)
    return MenuSpec("Networks", None, (choose, cancel))


def pursuit_menu(context: ActionContext) -> MenuSpec:
    session = context.session
    actions = (*_playback_actions(session), *_step_actions(session), *_run_actions(context))
    return MenuSpec("Pursuit", ViewKind.PURSUE, actions)


def take_part_menu(context: ActionContext) -> MenuSpec:
    """The ways in which the user can ask and answer questions."""
    session = context.session
    playback = session.playback
    window = context.window
    has_step = partial(_has_step, playback)

    def ask() -> None:
        _with_hovered_cell(session, session.inspector.ask)

    def answer() -> None:
        _with_hovered_cell(session, window.pursue_view.open_answer_dialog)

    def let_labels_answer() -> None:
        session.inspector.let_labels_answer()

    def labels_can_answer() -> bool:
        run = playback.current_run
        if not run or not has_step() or run.steps[0].is_last:
            return False
        return bool(session.ground_truth.for_categories(run.categories))

    def is_branch() -> bool:
        return bool(playback.current_run and playback.current_run.branch_title)

    actions = (
        ActionSpec("Ask the annocell", "Q", ask, has_step),
        ActionSpec("Answer the annocell", "E", answer, has_step),
        ActionSpec(
            "Overrule the answer",
            "O",
            lambda: window.pursue_view.overrule(),
            is_enabled=lambda: _has_question(playback),
        ),
        ActionSpec("Let the labels answer", "L", let_labels_answer, labels_can_answer),
        ActionSpec("Compare with the original", "B", session.compare_with_original, is_branch),
        *(_level_action(session, level) for level in range(LEVEL_COUNT)),
    )
    return MenuSpec("Take part", ViewKind.PURSUE, actions)


def training_menu(context: ActionContext) -> MenuSpec:
    session = context.session  # whose model manager is not made until an action asks for it
    playback = session.playback
    window = context.window
    actions = (
        ActionSpec(
            "Train",
            "Ctrl+R",
            lambda: window.model_view.panel.train(),
            is_enabled=lambda: not session.is_training,
        ),
        ActionSpec(
            "Cancel the training",
            "Esc",
            lambda: session.model_manager.cancel_training(),
            is_enabled=lambda: session.is_training,
        ),
        ActionSpec(
            "Choose where to train", "", lambda: window.model_view.panel.choose_output_folder()
        ),
        ActionSpec("Edit the categories", "", lambda: window.model_view.panel.edit_priors()),
        ActionSpec("Use a model folder", "", lambda: window.model_view.panel.choose_model()),
        ActionSpec(
            "Use the shipped model",
            "",
            lambda: session.model_manager.use_model(None, playback.setup.recipe),
            is_enabled=lambda: session.model_manager.active_folder(playback.setup.recipe),
        ),
    )
    return MenuSpec("Training", ViewKind.MODEL, actions)


def _playback_actions(session: Session) -> tuple[ActionSpec, ...]:
    """Moving through the steps of the current run."""
    playback = session.playback
    has_step = partial(_has_step, playback)
    has_question = partial(_has_question, playback)

    def can_play() -> bool:
        return playback.current_run is not None and not playback.is_playing

    def is_busy() -> bool:
        return playback.is_playing or playback.is_waiting

    def run_or_stop() -> None:
        if is_busy():
            playback.stop()
        else:
            playback.play()

    def stop_and_deselect() -> None:
        playback.stop()
        session.inspector.select_detection_at(None)

    view_button = partial(ActionSpec, on_toolbar=False)  # the Pursue view shows these buttons
    return (
        view_button("Back", "Left", playback.step_back, has_question, icon=icons.BACK),
        view_button(
            "Step", "Right", playback.step_forward, lambda: playback.can_step, icon=icons.STEP
        ),
        view_button("Run", "R", playback.play, can_play, icon=icons.RUN),
        view_button("Stop", "", playback.stop, is_busy, icon=icons.STOP),
        ActionSpec("Run or stop", "Space", run_or_stop),
        ActionSpec("Stop, and deselect", "Esc", stop_and_deselect),
        ActionSpec("First step", "Home", lambda: playback.seek(0), has_step),
        ActionSpec("Latest step", "End", lambda: playback.seek(len(playback.steps)), has_step),
    )


def _step_actions(session: Session) -> tuple[ActionSpec, ...]:
    """Looking into the step that is shown. The inspector is not made until one of these runs."""
    playback = session.playback
    has_question = partial(_has_question, playback)

    def cycle_question(offset: int) -> None:
        session.inspector.cycle_question_row(offset)

    next_question = partial(cycle_question, 1)
    previous_question = partial(cycle_question, -1)

    def has_belief() -> bool:
        return _has_step(playback) and playback.shown_steps[-1].belief is not None

    return (
        ActionSpec("Next question of the step", "Down", next_question, has_question),
        ActionSpec("Previous question of the step", "Up", previous_question, has_question),
        ActionSpec(
            "Another sampled scene", "S", lambda: session.inspector.show_next_scene(), has_belief
        ),
        ActionSpec(
            "Entropy or information", "H", lambda: session.inspector.toggle_entropy(), has_belief
        ),
    )


def _run_actions(context: ActionContext) -> tuple[ActionSpec, ...]:
    """Starting, saving and exporting a run."""
    session = context.session
    playback = session.playback
    has_step = partial(_has_step, playback)
    export_animation = partial(context.exporter.export_run, image_files.ANIMATION_FORMATS)
    export_json = partial(context.exporter.export_run, {".json": "JSON"})
    export_run_file = partial(context.exporter.export_run, {".epvrun": "Run file"})

    def can_save() -> bool:
        return session.editor.is_editable and has_step()

    def is_saved() -> bool:
        return bool(playback.current_run and playback.current_run.saved_run)

    return (
        ActionSpec(
            "New run",
            "N",
            lambda: playback.start_run(playback.setup),
            is_enabled=lambda: session.runs.loaded_photo,
        ),
        ActionSpec("Save the run", "Ctrl+S", session.save_run, can_save),
        ActionSpec("Delete the saved run", "", session.delete_run, is_saved),
        ActionSpec("Export the run as an animation", "", export_animation, has_step),
        ActionSpec("Export the run as JSON", "", export_json, has_step),
        ActionSpec("Export the run as a run file", "", export_run_file, has_step),
        ActionSpec(
            "Export a figure for a paper",
            "Ctrl+Shift+F",
            context.exporter.export_figure,
            has_step,
        ),
    )


def _level_action(session: Session, level: int) -> ActionSpec:
    def set_level() -> None:
        session.inspector.set_pointer_level(level)

    return ActionSpec(f"Level {level}", str(level), set_level, in_menu=False)


def _with_hovered_cell(session: Session, use_cell: Callable[[int], None]) -> None:
    cell = session.inspector.hovered_cell
    if cell is None:
        session.editor.show_status("Point at the photo first, or right-click it")
    else:
        use_cell(cell)


def _has_step(playback: Playback) -> bool:
    return bool(playback.shown_steps)


def _has_question(playback: Playback) -> bool:
    """Whether the shown step asked anything. The first step comes before any question."""
    return len(playback.shown_steps) > 1
