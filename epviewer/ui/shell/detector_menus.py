"""The menus of the views that work with the detector."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from epviewer.geometry.annocells import LEVEL_COUNT
from epviewer.ui.figures import image_files, saving
from epviewer.ui.shell.action_spec import ActionSpec, MenuSpec
from epviewer.workspace.session import ViewKind

if TYPE_CHECKING:
    from epviewer.ui.shell.window import MainWindow


def _has_step(w: "MainWindow") -> object:
    return w.playback.shown_steps


def _has_question(w: "MainWindow") -> object:
    return len(w.playback.shown_steps) > 1


def _has_oracle(w: "MainWindow") -> object:
    run = w.playback.current_run
    return (
        run
        and _has_step(w)
        and not run.steps[0].is_last
        and w.session.ground_truth.example(run.categories)
    )


def _is_busy(w: "MainWindow") -> object:
    return w.playback.is_playing or w.playback.is_waiting


def _escape(w: "MainWindow") -> None:
    w.playback.stop()
    w.session.inspector.select_detection_at(None)


def _at_pointer(w: "MainWindow", act: Callable[[int], None]) -> None:
    if (cell := w.session.inspector.hovered_cell) is None:
        w.editor.show_status("Point at the photo first, or right-click it")
    else:
        act(cell)


def _level(level: int) -> ActionSpec:
    def run(w: "MainWindow") -> None:
        w.session.inspector.set_pointer_level(level)

    return ActionSpec(f"Level {level}", str(level), run, in_menu=False)


# fmt: off
DETECTOR_MENUS = (
    MenuSpec("Pursuit", ViewKind.PURSUE, (
        ActionSpec("Back", "Left", lambda w: w.playback.step_back(),
               lambda w: len(w.playback.shown_steps) > 1, "back", on_toolbar=False),
        ActionSpec("Step", "Right", lambda w: w.playback.step_forward(),
               lambda w: w.playback.can_step, "step", on_toolbar=False),
        ActionSpec("Run", "R", lambda w: w.playback.play(),
               lambda w: w.playback.current_run and not w.playback.is_playing, "run", on_toolbar=False),
        ActionSpec("Stop", "", lambda w: w.playback.stop(), _is_busy, "stop", on_toolbar=False),
        ActionSpec("Run or stop", "Space",
               lambda w: w.playback.stop() if _is_busy(w) else w.playback.play()),
        ActionSpec("Stop, and deselect", "Esc", _escape),
        ActionSpec("First step", "Home", lambda w: w.playback.seek(0), _has_step),
        ActionSpec("Latest step", "End", lambda w: w.playback.seek(len(w.playback.steps)), _has_step),
        ActionSpec("Next question of the step", "Down", lambda w: w.session.inspector.cycle_question_row(1),
               _has_question),
        ActionSpec("Previous question of the step", "Up", lambda w: w.session.inspector.cycle_question_row(-1),
               _has_question),
        ActionSpec("Another sampled scene", "S", lambda w: w.session.inspector.show_next_scene(),
               lambda w: w.playback.shown_steps and w.playback.shown_steps[-1].belief),
        ActionSpec("New run", "N", lambda w: w.playback.start_run(w.playback.setup),
               lambda w: w.session.runs.loaded_photo),
        ActionSpec("Save the run", "Ctrl+S", lambda w: w.session.save_run(),
               lambda w: w.editor.is_editable and _has_step(w)),
        ActionSpec("Delete the saved run", "", lambda w: w.session.delete_run(),
               lambda w: w.playback.current_run and w.playback.current_run.saved_run),
        ActionSpec("Export the run as an animation", "",
               lambda w: saving.export_run(w, image_files.ANIMATION_FORMATS), _has_step),
        ActionSpec("Export the run as JSON", "",
               lambda w: saving.export_run(w, {".json": "JSON"}), _has_step),
    )),
    MenuSpec("Take part", ViewKind.PURSUE, (
        ActionSpec("Ask the annocell", "Q", lambda w: _at_pointer(w, w.session.inspector.ask), _has_step),
        ActionSpec("Answer the annocell", "E", lambda w: _at_pointer(w, w.pursue_view.open_answer_dialog),
               _has_step),
        ActionSpec("Overrule the answer", "O", lambda w: w.pursue_view.overrule(), _has_question),
        ActionSpec("Let the labels answer", "L", lambda w: w.session.inspector.let_labels_answer(),
               _has_oracle),
        ActionSpec("Compare with the original", "B", lambda w: w.session.compare_with_original(),
               lambda w: w.playback.current_run and w.playback.current_run.branch_title),
        *map(_level, range(LEVEL_COUNT)),
    )),
    MenuSpec("Comparison", ViewKind.COMPARE, (
        ActionSpec("Stop the runs", "Esc", lambda w: w.session.comparison.stop()),
        ActionSpec("Go on with the runs", "R", lambda w: w.session.comparison.resume()),
    )),
    MenuSpec("Evaluation", ViewKind.EVALUATE, (
        ActionSpec("Start the evaluation", "R",
               lambda w: w.session.evaluation.start(w.playback.setup, w.session.comparison.shown_result_files),
               lambda w: not w.session.evaluation.jobs.pending),
        ActionSpec("Cancel the evaluation", "Esc", lambda w: w.session.evaluation.cancel(),
               lambda w: w.session.evaluation.jobs.pending),
    )),
    MenuSpec("Training", ViewKind.MODEL, (
        ActionSpec("Train", "Ctrl+R", lambda w: w.session.model_manager.train(w.playback.setup),
               lambda w: not w.session.model_manager.training_jobs.pending),
        ActionSpec("Cancel the training", "Esc", lambda w: w.session.model_manager.cancel_training(),
               lambda w: w.session.model_manager.training_jobs.pending),
        ActionSpec("Choose where to train", "", lambda w: w.model_view.choose_output_folder()),
        ActionSpec("Edit the categories", "", lambda w: w.model_view.edit_priors()),
        ActionSpec("Use a model folder", "", lambda w: w.model_view.choose_model()),
        ActionSpec("Use the shipped model", "",
               lambda w: w.session.model_manager.use_model(None, w.playback.setup.recipe),
               lambda w: w.session.model_manager.active_folder(w.playback.setup.recipe)),
    )),
)
# fmt: on
