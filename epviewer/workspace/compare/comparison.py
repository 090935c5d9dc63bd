"""What the Compare view shows: a source of detections in each pane, and how they are judged."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.evaluation.scorecard import PhotoScorecard, ThresholdMatches
from epviewer.geometry.arrays import Bools
from epviewer.priors.parameters import default_priors
from epviewer.pursuit.settings import PursuitMethod
from epviewer.records.detections import Detections
from epviewer.records.differences import DetectionDifference, DifferenceKind, diff_detections
from epviewer.records.external_results import ExternalResults
from epviewer.records.ground_truth import GroundTruth
from epviewer.records.labels import Label, category_indices, label_key
from epviewer.util.errors import UserError
from epviewer.util.text import format_count, summarise_lines
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.compare.panes import (
    DEFAULT_SOURCES,
    MIN_PANES,
    BuiltinSource,
    CompareOptions,
    PaneContent,
    PaneSource,
    PaneSpec,
    labels_content,
    run_content,
)
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.pursue.ground_truth import GroundTruthCache
from epviewer.workspace.pursue.playback import Playback
from epviewer.workspace.pursue.runs import PursuitRun


class Comparison:
    """The panes of the Compare view. It keeps the runs going that they wait for."""

    def __init__(
        self,
        editor: ProjectEditor,
        playback: Playback,
        ground_truth: GroundTruthCache,
        model_loader: ModelLoader,
    ) -> None:
        self.panes = [PaneSpec(source) for source in DEFAULT_SOURCES[:MIN_PANES]]
        self.options = CompareOptions()
        self.result_files: list[ExternalResults] = []
        self.is_stopped = False
        self.jobs = JobQueue(editor.post, editor.notify_changed, editor.show_error)
        self._editor = editor
        self._playback = playback
        self._ground_truth = ground_truth
        self._model_loader = model_loader
        self._runs = playback.runs
        self._loaded_photo = playback.runs.loaded_photo
        self._cached_contents: dict[int, tuple[object, PaneContent]] = {}

    @property
    def categories(self) -> Sequence[Label]:
        """The current run's categories, and then any others that a run in a pane looked for."""
        categories = list(self._main_categories)
        for source in self._shown_sources:
            for category in source.categories if isinstance(source, PursuitRun) else ():
                if label_key(category.name) not in category_indices(categories):
                    categories.append(category)
        return categories

    @property
    def _main_categories(self) -> Sequence[Label]:
        """The categories of the first run that has any, or else those of the shipped priors."""
        for run in (self._playback.current_run, *self._runs.all):
            if run and run.categories:
                return run.categories
        return [
            Label(category.name, synonyms=category.synonyms)
            for category in default_priors().categories
        ]

    @property
    def example(self) -> GroundTruth | None:
        """The current photo's ground truth, if it has labels."""
        return self._ground_truth.example(tuple(self.categories))

    @property
    def category_mask(self) -> Bools:
        """Whether each category is shown, of shape (categories,)."""
        return np.array([category.name not in self.options.hidden for category in self.categories])

    @property
    def available_sources(self) -> list[PaneSource]:
        """All that a pane can show."""
        run = self._playback.current_run
        setup = run.setup if run else self._playback.next_setup
        method_setups = {setup.with_method(method) for method in PursuitMethod}
        shown_sources = self._shown_sources
        # A plain run with one of those setups is listed as its method.
        other_runs = [
            run
            for run in self._runs.all
            if run.branch_title
            or run.saved_run
            or run.setup not in method_setups
            or run in shown_sources
        ]
        return [
            BuiltinSource.NETWORKS_ONLY,
            *PursuitMethod,
            BuiltinSource.LABELS,
            *other_runs,
            *self.result_files,
        ]

    @property
    def shown_result_files(self) -> list[ExternalResults]:
        return [file for file in self.result_files if file in self._shown_sources]

    @property
    def first_unfinished_run(self) -> PursuitRun | None:
        """The first run that a pane is waiting for."""
        for pane in self.panes:
            run = self.run_for_source(pane.source)
            if not run or run.is_finished:
                continue
            if isinstance(pane.source, PursuitRun) and run.saved_run:  # it is shown as it was saved
                continue
            if pane.step is None or pane.step >= len(run.steps):
                return run
        return None

    @property
    def disagreements(self) -> list[DetectionDifference]:
        """How the detections differ between the pair of panes in the options."""
        first, second = (self.pane_content(index).detections for index in self.options.pair)
        if not (first and second):
            return []
        is_shown = self.category_mask
        differences = diff_detections(first, second, self.options.threshold)
        return [difference for difference in differences if is_shown[difference.category]]

    def describe_differences(self, differences: Sequence[DetectionDifference]) -> list[str]:
        """A line for each disagreement, with its scores and with what the labels say of it."""
        first, second = self.options.pair
        first_detections = self.pane_content(first).detections
        second_detections = self.pane_content(second).detections
        first_matches = self.pane_tally(first)
        second_matches = self.pane_tally(second)
        lines = []
        for difference in differences:
            before = _format_score(self.panes[first], first_detections, difference.before)
            after = _format_score(self.panes[second], second_detections, difference.after)
            if difference.kind is DifferenceKind.REMOVED:
                outcome = _format_outcome(first_matches, difference.before, prefix="was ")
            else:
                outcome = _format_outcome(second_matches, difference.after)
            name = self.categories[difference.category].name
            lines.append(f"{difference.kind.capitalize()} {name}: {before} → {after}{outcome}")
        return lines

    def run_for_source(self, source: PaneSource) -> PursuitRun | None:
        """The run behind a source, if any. A method's has the other settings of Pursue's run."""
        if isinstance(source, PursuitRun):
            return source
        method = PursuitMethod.EP if source is BuiltinSource.NETWORKS_ONLY else source
        run = self._playback.current_run
        if not (isinstance(method, PursuitMethod) and run):
            return None
        setup = run.setup.with_method(method)
        if run.saved_run and run.is_finished and run.setup == setup and not run.branch_title:
            return run
        return self._runs.get_or_create(setup)

    def pane_content(self, index: int) -> PaneContent:
        """What a pane draws. It is the same object until something that it depends on changes."""
        pane = self.panes[index]
        ground_truth = self.example
        categories = self.categories
        run = self.run_for_source(pane.source)
        progress = (run, len(run.steps), run.is_finished, self.is_stopped) if run else None
        measure = self.options.measure
        key = (pane, self._runs.loaded_photo, progress, ground_truth, measure, categories)
        cached_key, content = self._cached_contents.get(index, (None, None))
        if content is None or cached_key != key:
            content = self._build_content(pane, run, ground_truth)
            self._cached_contents[index] = key, content
        return content

    def pane_tally(self, index: int) -> ThresholdMatches | None:
        """A pane's hits and false alarms at the chosen threshold, if there are labels."""
        scorecard = self.pane_content(index).scorecard
        return (
            scorecard.at_threshold(self.options.threshold, self.category_mask)
            if scorecard
            else None
        )

    def set_sources(self, sources: Sequence[PaneSource], step: int | None = None) -> None:
        """Show one pane for each source, all at one step."""
        self._set_panes([PaneSpec(source, step) for source in sources])

    def set_pane(self, index: int, pane: PaneSpec) -> None:
        panes = list(self.panes)
        panes[index : index + 1] = [pane]
        self._set_panes(panes)

    def set_pane_count(self, count: int) -> None:
        """Drop the last panes, or add some with default sources that are not shown yet."""
        spare = [
            PaneSpec(source) for source in DEFAULT_SOURCES if source not in self._shown_sources
        ]
        self._set_panes([*self.panes, *spare][:count])

    def set_options(self, **changes: Any) -> None:
        self.options = replace(self.options, **changes)
        self._editor.notify_changed()

    def open_result_file(
        self, index: int, path: Path, ask_for_id_file: Callable[[], Path | None]
    ) -> None:
        """Read another detector's results in the background, and show them in a pane.

        `ask_for_id_file` is called for the COCO file that a detection list's ids refer to.
        """
        editor = self._editor
        worker = self._model_loader.worker
        photos = {name: editor.project.absolute_path(name) for name in editor.photo_index.names}

        def read(id_file: Path | None) -> None:
            self.jobs.submit(
                lambda _: worker.call(_read_results, path, id_file, photos), on_read_done
            )
            editor.show_status(f"Reading {path.name}")

        def on_read_done(results: ExternalResults | None) -> None:
            if results:
                self._add_result_file(min(index, len(self.panes) - 1), results)
            elif id_file := ask_for_id_file():
                read(id_file)
            else:
                editor.show_status(
                    f"{path.name} has only ids, so it needs the COCO file that they refer to"
                )

        read(None)

    def clear_result_files(self) -> None:
        self.jobs.discard_pending()
        self.result_files = []
        self._replace_lost_sources()

    def stop(self) -> None:
        """Work out no more steps, until the panes or the photo change."""
        self.is_stopped = True
        self._runs.request_next_step(None)

    def resume(self) -> None:
        self._set_panes(self.panes)

    def sync(self) -> None:
        """Ask for the next step that a pane waits for, after the runs have changed."""
        if self._loaded_photo is not self._runs.loaded_photo:
            self._loaded_photo = self._runs.loaded_photo
            self.is_stopped = False
        self._replace_lost_sources()
        self._runs.request_next_step(None if self.is_stopped else self.first_unfinished_run)

    @property
    def _shown_sources(self) -> list[PaneSource]:
        return [pane.source for pane in self.panes]

    def _set_panes(self, panes: list[PaneSpec]) -> None:
        self.panes = panes
        self.is_stopped = False
        self._loaded_photo = self._runs.loaded_photo
        if max(self.options.pair) >= len(panes):
            self.options = replace(self.options, pair=(0, 1))
        self._editor.notify_changed()

    def _add_result_file(self, index: int, results: ExternalResults) -> None:
        older = [file for file in self.result_files if file.path == results.path]
        self.result_files = [*(file for file in self.result_files if file not in older), results]
        self.panes = [PaneSpec(results) if pane.source in older else pane for pane in self.panes]
        self.set_pane(index, PaneSpec(results))
        message = (
            f"{results.path.name} has {format_count(len(results.photos), 'photo')} of this project"
        )
        known_keys = category_indices(self.categories)
        unknown_labels = [label for label in results.labels if label_key(label) not in known_keys]
        if unknown_labels:
            message += f". Left out, as no category of the model: {summarise_lines(unknown_labels)}"
        self._editor.show_status(message)
        if problems := results.problems:
            self._editor.show_error(summarise_lines(problems))

    def _replace_lost_sources(self) -> None:
        """A pane whose run or file is gone goes back to its default source."""
        sources = [*BuiltinSource, *PursuitMethod, *self._runs.all, *self.result_files]
        self.panes = [
            pane if pane.source in sources else PaneSpec(DEFAULT_SOURCES[index])
            for index, pane in enumerate(self.panes)
        ]

    def _build_content(
        self, pane: PaneSpec, run: PursuitRun | None, ground_truth: GroundTruth | None
    ) -> PaneContent:
        loaded_photo = self._runs.loaded_photo
        if not loaded_photo:
            return PaneContent(None)
        if pane.source is BuiltinSource.LABELS:
            return labels_content(ground_truth)
        try:
            if isinstance(pane.source, ExternalResults):
                name = loaded_photo.entry.path
                frame = loaded_photo.photo.frame
                content = PaneContent(
                    pane.source.findings_for(name, frame, self.categories).detections
                )
            else:
                content = run_content(pane, run, self.categories, self.is_stopped)
        except UserError as error:
            return PaneContent(None, str(error))
        if content.detections and ground_truth and ground_truth.is_complete.any():
            scorecard = PhotoScorecard(ground_truth, content.detections, self.options.measure)
            return replace(content, scorecard=scorecard)
        return content


def _format_score(pane: PaneSpec, detections: Detections | None, row: int | None) -> str:
    if detections is None or row is None:
        return "none"
    if pane.source is BuiltinSource.LABELS:
        return "label"
    return f"{detections.scores[row]:.2f}"


def _format_outcome(matches: ThresholdMatches | None, row: int | None, prefix: str = "") -> str:
    if matches and matches.hits[row]:
        return f" ({prefix}a hit)"
    if matches and matches.false_alarms[row]:
        return f" ({prefix}a false alarm)"
    return ""


def _read_results(
    path: Path, id_file: Path | None, photos: dict[str, Path]
) -> ExternalResults | None:
    """Runs in the worker. The import is here because the window starts without pydantic."""
    from epviewer.formats.labels.coco.coco_detections import read_external_results

    return read_external_results(path, id_file, photos)
