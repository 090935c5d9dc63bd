"""Importing and exporting from the window, with the slow parts in the background.

The formats are imported on first use, because the window should not wait for them.
"""

from functools import partial
from pathlib import Path

from epviewer.workspace.bench import Workbench

MOST_LINES = 4


def import_file(bench: Workbench, source: Path) -> None:
    from epviewer.workspace.importing import Incoming, import_edit, read_incoming

    def arrived(incoming: Incoming) -> None:
        with bench.guarded():
            edit, summary = import_edit(bench.project, incoming)
            bench.commit_to_project(edit.title, edit.changes)
            bench.go_to(bench.name or bench.library.beside(None, 0))
            _tell(bench, summary, [*incoming.labels.problems, *incoming.notes])

    bench.jobs.submit(
        partial(read_incoming, source, None, also=[Path(bench.project.folder)]), arrived
    )


def export_file(bench: Workbench, out: Path) -> None:
    from epviewer.workspace.exporting import Exported, export_coco

    def written(exported: Exported) -> None:
        _tell(bench, exported.summary, [*exported.problems, *exported.notes])

    bench.jobs.submit(partial(export_coco, bench.project, out), written)


def _tell(bench: Workbench, summary: str, lines: list[str]) -> None:
    bench.say(summary[0].upper() + summary[1:])
    more = [f"and {len(lines) - MOST_LINES} more"] * (len(lines) > MOST_LINES)
    bench.fail("\n".join(lines[:MOST_LINES] + more) or None)
