"""The menus of the Compare and Evaluate views."""

from functools import partial

from epviewer.evaluation.errors import error_rows
from epviewer.evaluation.tables import ResultRow
from epviewer.ui.shell.action_context import ActionContext
from epviewer.ui.shell.action_spec import ActionSpec, MenuSpec
from epviewer.ui.widgets.result_file_dialog import ask_for_result_file
from epviewer.workspace.evaluate.evaluation import EvaluationPage
from epviewer.workspace.session import ViewKind

# The tables that the window exports whole, by what the menu calls them.
EXPORTED_TABLES = {
    "scores": "summary",
    "differences": "differences",
    "scores of the tops": "tops",
    "list of photos": "photos",
}


def comparison_menu(context: ActionContext) -> MenuSpec:
    comparison = context.session.comparison
    actions = (
        ActionSpec("Set the next network against the model", "N", comparison.show_next_network),
        ActionSpec("Stop the runs", "Esc", comparison.stop),
        ActionSpec("Go on with the runs", "R", comparison.resume),
    )
    return MenuSpec("Comparison", ViewKind.COMPARE, actions)


def evaluation_menu(context: ActionContext) -> MenuSpec:
    session = context.session
    evaluation = session.evaluation

    def start() -> None:
        evaluation.start(session.playback.setup, session.comparison.result_files.all)

    def is_running() -> bool:
        return bool(evaluation.jobs.pending)

    actions = (
        ActionSpec("Start the evaluation", "R", start, lambda: not is_running()),
        ActionSpec("Cancel the evaluation", "Esc", evaluation.cancel, is_running),
        ActionSpec(
            "Add another detector's results…",
            "",
            partial(ask_for_result_file, context.parent, session),
        ),
        ActionSpec("Show the scores", "S", partial(evaluation.show_page, EvaluationPage.SCORES)),
        ActionSpec("Show the errors", "E", partial(evaluation.show_page, EvaluationPage.ERRORS)),
        *_export_actions(context),
    )
    return MenuSpec("Evaluation", ViewKind.EVALUATE, actions)


def _export_actions(context: ActionContext) -> list[ActionSpec]:
    evaluation = context.session.evaluation
    gallery = evaluation.gallery

    def rows_of(table: str) -> list[ResultRow]:
        return evaluation.tables[table] if evaluation.tables else []

    def export_table(table: str) -> None:
        context.exporter.export_table(table, rows_of(table))

    def export_errors() -> None:
        rows = error_rows(gallery.selection.errors, gallery.filter.threshold)
        context.exporter.export_table("errors", rows)

    return [
        *(
            ActionSpec(
                f"Export the {title} as CSV",
                "",
                partial(export_table, table),
                partial(rows_of, table),
            )
            for title, table in EXPORTED_TABLES.items()
        ),
        ActionSpec("Export the errors as CSV", "", export_errors, lambda: gallery.error_count),
        ActionSpec(
            "Export precision-recall for a paper",
            "",
            context.exporter.export_evaluation_figure,
            partial(rows_of, "budgets"),
        ),
    ]
