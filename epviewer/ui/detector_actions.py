"""The menus of the views that work with the detector."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from epviewer.geometry.annocells import LEVEL_COUNT
from epviewer.ui import pages, saving
from epviewer.ui.action import Action, Menu
from epviewer.workspace.desk import View

if TYPE_CHECKING:
    from epviewer.ui.window import Window


def _has_step(w: "Window") -> object:
    return w.playback.shown


def _has_question(w: "Window") -> object:
    return len(w.playback.shown) > 1


def _has_oracle(w: "Window") -> object:
    run = w.playback.current
    return (
        run and _has_step(w) and not run.steps[0].is_last and w.desk.truth.example(run.categories)
    )


def _is_busy(w: "Window") -> object:
    return w.playback.playing or w.playback.waiting


def _escape(w: "Window") -> None:
    w.playback.stop()
    w.desk.inspection.select_at(None)


def _at_pointer(w: "Window", act: Callable[[int], None]) -> None:
    if (cell := w.desk.inspection.pointed_cell) is None:
        w.bench.say("Point at the photo first, or right-click it")
    else:
        act(cell)


def _level(level: int) -> Action:
    def run(w: "Window") -> None:
        w.desk.inspection.set_pointer_level(level)

    return Action(f"Level {level}", str(level), run, listed=False)


# fmt: off
DETECTOR_MENUS = (
    Menu("Pursuit", View.PURSUE, (
        Action("Back", "Left", lambda w: w.playback.back(),
               lambda w: len(w.playback.shown) > 1, "back", on_toolbar=False),
        Action("Step", "Right", lambda w: w.playback.step(),
               lambda w: w.playback.can_step, "step", on_toolbar=False),
        Action("Run", "R", lambda w: w.playback.run(),
               lambda w: w.playback.current and not w.playback.playing, "run", on_toolbar=False),
        Action("Stop", "", lambda w: w.playback.stop(), _is_busy, "stop", on_toolbar=False),
        Action("Run or stop", "Space",
               lambda w: w.playback.stop() if _is_busy(w) else w.playback.run()),
        Action("Stop, and deselect", "Esc", _escape),
        Action("First step", "Home", lambda w: w.playback.seek(0), _has_step),
        Action("Latest step", "End", lambda w: w.playback.seek(len(w.playback.steps)), _has_step),
        Action("Next question of the step", "Down", lambda w: w.desk.inspection.turn_row(1),
               _has_question),
        Action("Previous question of the step", "Up", lambda w: w.desk.inspection.turn_row(-1),
               _has_question),
        Action("Another sampled scene", "S", lambda w: w.desk.inspection.next_scene(),
               lambda w: w.playback.shown and w.playback.shown[-1].belief),
        Action("New run", "N", lambda w: w.playback.start(w.playback.setup),
               lambda w: w.desk.runs.picture),
        Action("Save the run", "Ctrl+S", lambda w: w.desk.save_run(),
               lambda w: w.bench.editable and _has_step(w)),
        Action("Delete the saved run", "", lambda w: w.desk.delete_run(),
               lambda w: w.playback.current and w.playback.current.saved),
        Action("Export the run as an animation", "",
               lambda w: saving.export_run(w, pages.ANIMATIONS), _has_step),
        Action("Export the run as JSON", "",
               lambda w: saving.export_run(w, {".json": "JSON"}), _has_step),
    )),
    Menu("Take part", View.PURSUE, (
        Action("Ask the annocell", "Q", lambda w: _at_pointer(w, w.desk.inspection.ask), _has_step),
        Action("Answer the annocell", "E", lambda w: _at_pointer(w, w.pursue_view.answer),
               _has_step),
        Action("Overrule the answer", "O", lambda w: w.pursue_view.overrule(), _has_question),
        Action("Let the labels answer", "L", lambda w: w.desk.inspection.let_labels_answer(),
               _has_oracle),
        Action("Compare with the original", "B", lambda w: w.desk.compare_with_original(),
               lambda w: w.playback.current and w.playback.current.branch),
        *map(_level, range(LEVEL_COUNT)),
    )),
    Menu("Comparison", View.COMPARE, (
        Action("Stop the runs", "Esc", lambda w: w.desk.comparing.stop()),
        Action("Go on with the runs", "R", lambda w: w.desk.comparing.resume()),
    )),
    Menu("Evaluation", View.EVALUATE, (
        Action("Start the evaluation", "R",
               lambda w: w.desk.evaluating.start(w.playback.setup, w.desk.comparing.files_shown),
               lambda w: not w.desk.evaluating.jobs.pending),
        Action("Cancel the evaluation", "Esc", lambda w: w.desk.evaluating.cancel(),
               lambda w: w.desk.evaluating.jobs.pending),
    )),
    Menu("Training", View.MODEL, (
        Action("Train", "Ctrl+R", lambda w: w.desk.modelling.train(w.playback.setup),
               lambda w: not w.desk.modelling.training.pending),
        Action("Cancel the training", "Esc", lambda w: w.desk.modelling.cancel(),
               lambda w: w.desk.modelling.training.pending),
        Action("Choose where to train", "", lambda w: w.model_view.choose_out()),
        Action("Edit the categories", "", lambda w: w.model_view.edit()),
        Action("Use a model folder", "", lambda w: w.model_view.choose_model()),
        Action("Use the shipped model", "",
               lambda w: w.desk.modelling.use(None, w.playback.setup.recipe),
               lambda w: w.desk.modelling.in_use(w.playback.setup.recipe)),
    )),
)
# fmt: on
