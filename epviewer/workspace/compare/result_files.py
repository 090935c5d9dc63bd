"""Other detectors' results that the user has opened, for Compare and Evaluate alike."""

from collections.abc import Callable, Sequence
from pathlib import Path

from epviewer.records.external_results import ExternalResults
from epviewer.records.labels import Label, category_indices, label_key
from epviewer.util.text import format_count, summarise_lines
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.project.editor import ProjectEditor


class ResultFiles:
    """The open files. Each stays until it is removed, or until another project is opened."""

    def __init__(self, editor: ProjectEditor, model_loader: ModelLoader, jobs: JobQueue) -> None:
        self.all: list[ExternalResults] = []
        self._editor = editor
        self._model_loader = model_loader
        self._jobs = jobs

    def open(
        self,
        path: Path,
        categories: Sequence[Label],
        ask_for_id_file: Callable[[], Path | None],
        on_opened: Callable[[ExternalResults], None] = lambda _: None,
    ) -> None:
        """Read a file in the background, and say what it has that is none of the `categories`.

        `ask_for_id_file` is called for the COCO file that a detection list's ids refer to.
        """
        editor = self._editor
        worker = self._model_loader.worker
        photos = {name: editor.project.absolute_path(name) for name in editor.photo_index.names}

        def read(id_file: Path | None) -> None:
            self._jobs.submit(
                lambda _: worker.call(_read_results, path, id_file, photos), on_read_done
            )
            editor.show_status(f"Reading {path.name}")

        def on_read_done(results: ExternalResults | None) -> None:
            if results:
                self.add(results)
                on_opened(results)
                self._report(results, categories)
            elif id_file := ask_for_id_file():
                read(id_file)
            else:
                editor.show_status(
                    f"{path.name} has only ids, so it needs the COCO file that they refer to"
                )

        read(None)

    def add(self, results: ExternalResults) -> None:
        """It takes the place of an earlier reading of the same file."""
        self.all = [*(file for file in self.all if file.path != results.path), results]

    def remove(self, results: ExternalResults) -> None:
        self.all = [file for file in self.all if file is not results]
        self._editor.notify_changed()

    def _report(self, results: ExternalResults, categories: Sequence[Label]) -> None:
        photo_count = format_count(len(results.photos), "photo")
        message = f"{results.path.name} has {photo_count} of this project"
        known_keys = category_indices(categories)
        unknown_labels = [label for label in results.labels if label_key(label) not in known_keys]
        if unknown_labels:
            message += f". Left out, as no category of the model: {summarise_lines(unknown_labels)}"
        self._editor.show_status(message)
        if problems := results.problems:
            self._editor.show_error(summarise_lines(problems))


def _read_results(
    path: Path, id_file: Path | None, photos: dict[str, Path]
) -> ExternalResults | None:
    """Runs in the worker. The import is here because the window starts without pydantic."""
    from epviewer.formats.labels.coco.coco_detections import read_external_results

    return read_external_results(path, id_file, photos)
