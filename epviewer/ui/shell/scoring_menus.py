"""The menus of the Compare and Evaluate views.

Each action asks the session for the view's state only when it runs, so a launch makes neither.
"""

from functools import partial
from typing import TYPE_CHECKING

from epviewer.ui.shell.action_context import ActionContext
from epviewer.ui.shell.action_spec import ActionSpec, MenuSpec
from epviewer.ui.widgets.result_file_dialog import ask_for_result_file
from epviewer.workspace.evaluate.pages import EvaluationPage
from epviewer.workspace.session import ViewKind

if TYPE_CHECKING:
    from epviewer.evaluation.rows import ResultRow

# The tables that the window exports whole, by what the menu calls them.
EXPORTED_TABLES = {
    "scores": "summary",
    "differences": "differences",
    "scores of the tops": "tops",
    "list of photos": "photos",
}


def comparison_menu(context: ActionContext) -> MenuSpec:
    session = context.session
    actions = (
        ActionSpec(
            "Set the next network against the model",
            "N",
            lambda: session.comparison.show_next_network(),
        ),
        ActionSpec("Stop the runs", "Esc", lambda: session.comparison.stop()),
        ActionSpec("Go on with the runs", "R", lambda: session.comparison.resume()),
    )
    return MenuSpec("Comparison", ViewKind.COMPARE, actions)


def evaluation_menu(context: ActionContext) -> MenuSpec:
    session = context.session

    def start() -> None:
        session.evaluation.start(session.playback.setup, session.comparison.result_files.all)

    def is_running() -> bool:
        return bool(session.evaluation.jobs.pending)

    def show_page(page: EvaluationPage) -> None:
        session.evaluation.show_page(page)

    actions = (
        ActionSpec("Start the evaluation", "R", start, lambda: not is_running()),
        ActionSpec("Cancel the evaluation", "Esc", lambda: session.evaluation.cancel(), is_running),
        ActionSpec(
            "Add another detector's results…",
            "",
            partial(ask_for_result_file, context.parent, session),
        ),
        ActionSpec("Show the scores", "S", partial(show_page, EvaluationPage.SCORES)),
        ActionSpec("Show the errors", "E", partial(show_page, EvaluationPage.ERRORS)),
        *_export_actions(context),
    )
    return MenuSpec("Evaluation", ViewKind.EVALUATE, actions)


def _export_actions(context: ActionContext) -> list[ActionSpec]:
    session = context.session

    def rows_of(table: str) -> list["ResultRow"]:
        tables = session.evaluation.tables
        return tables[table] if tables else []

    def export_table(table: str) -> None:
        context.exporter.export_table(table, rows_of(table))

    def export_errors() -> None:
        context.exporter.export_table("errors", session.evaluation.gallery.rows)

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
        ActionSpec(
            "Export the errors as CSV",
            "",
            export_errors,
            lambda: session.evaluation.gallery.error_count,
        ),
        ActionSpec(
            "Export precision-recall for a paper",
            "",
            context.exporter.export_evaluation_figure,
            partial(rows_of, "budgets"),
        ),
    ]
