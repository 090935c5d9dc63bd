"""The menus of the Compare and Evaluate views."""

from epviewer.ui.shell.action_context import ActionContext
from epviewer.ui.shell.action_spec import ActionSpec, MenuSpec
from epviewer.workspace.session import ViewKind


def comparison_menu(context: ActionContext) -> MenuSpec:
    session = context.session
    actions = (
        ActionSpec("Stop the runs", "Esc", session.comparison.stop),
        ActionSpec("Go on with the runs", "R", session.comparison.resume),
    )
    return MenuSpec("Comparison", ViewKind.COMPARE, actions)


def evaluation_menu(context: ActionContext) -> MenuSpec:
    session = context.session
    evaluation = session.evaluation

    def start() -> None:
        evaluation.start(session.playback.setup, session.comparison.shown_result_files)

    def is_running() -> bool:
        return bool(evaluation.jobs.pending)

    actions = (
        ActionSpec("Start the evaluation", "R", start, lambda: not is_running()),
        ActionSpec("Cancel the evaluation", "Esc", evaluation.cancel, is_running),
    )
    return MenuSpec("Evaluation", ViewKind.EVALUATE, actions)
