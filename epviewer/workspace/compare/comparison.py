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
from epviewer.records.external_results import ExternalResults, remap_categories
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
)
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.pursue.ground_truth import GroundTruthCache
from epviewer.workspace.pursue.playback import Playback
from epviewer.workspace.pursue.runs import PursuitRun


class Comparison:
    def __init__(
        self,
        editor: ProjectEditor,
        playback: Playback,
        truth: GroundTruthCache,
        models: ModelLoader,
    ) -> None:
        self.panes = [PaneSpec(source) for source in DEFAULT_SOURCES[:MIN_PANES]]
        self.options = CompareOptions()
        self.result_files: list[ExternalResults] = []
        self.is_stopped = False
        self.jobs = JobQueue(editor.post, editor.notify_changed, editor.show_error)
        self._editor = editor
        self._playback = playback
        self._truth = truth
        self._models = models
        self._runs = playback.runs
        self._picture = playback.runs.loaded_photo
        self._contents: dict[int, tuple[object, PaneContent]] = {}

    @property
    def categories(self) -> Sequence[Label]:
        known = (run.categories for run in (self._playback.current_run, *self._runs.all) if run)
        return next(filter(None, known), None) or [
            Label(category.name, synonyms=category.synonyms)
            for category in default_priors().categories
        ]

    @property
    def example(self) -> GroundTruth | None:
        return self._truth.example(tuple(self.categories))

    @property
    def category_mask(self) -> Bools:
        return np.array([c.name not in self.options.hidden for c in self.categories])

    @property
    def available_sources(self) -> list[PaneSource]:
        """All that a pane can show."""
        ours = {self._playback.setup.with_method(method) for method in PursuitMethod}
        in_use = [pane.source for pane in self.panes]
        others = [
            r
            for r in self._runs.all
            if r.branch_title or r.saved_run or r.setup not in ours or r in in_use
        ]
        return [
            BuiltinSource.NETWORKS_ONLY,
            *PursuitMethod,
            BuiltinSource.LABELS,
            *others,
            *self.result_files,
        ]

    @property
    def shown_result_files(self) -> list[ExternalResults]:
        return [file for file in self.result_files if file in [pane.source for pane in self.panes]]

    @property
    def first_unfinished_run(self) -> PursuitRun | None:
        """The first run that a pane is waiting for."""
        for pane in self.panes:
            run = self.run_for_source(pane.source)
            ended = run and (
                run.is_finished or (isinstance(pane.source, PursuitRun) and run.saved_run)
            )
            if run and not ended and (pane.step is None or pane.step >= len(run.steps)):
                return run
        return None

    @property
    def disagreements(self) -> list[DetectionDifference]:
        first, second = (self.pane_content(number).detections for number in self.options.pair)
        if not (first and second):
            return []
        wanted = self.category_mask
        return [
            d for d in diff_detections(first, second, self.options.threshold) if wanted[d.category]
        ]

    def describe_differences(self, found: Sequence[DetectionDifference]) -> list[str]:
        """Each with its scores, and with what the labels say of it."""
        pair = self.options.pair
        lines = []
        contents = list(map(self.pane_content, pair))
        tallies = list(map(self.pane_tally, pair))
        for difference in found:
            rows = (difference.before, difference.after)
            scores = []
            for number, content, row in zip(pair, contents, rows, strict=True):
                known = content.detections is not None and row is not None
                score = (
                    f"{content.detections.scores[row]:.2f}"
                    if content.detections and known
                    else "none"
                )
                scores.append(
                    "label"
                    if known and self.panes[number].source is BuiltinSource.LABELS
                    else score
                )
            side = int(difference.kind is not DifferenceKind.REMOVED)
            verdict = ""
            if tally := tallies[side]:
                verdict = " (a hit)" * bool(tally.hits[rows[side]])
                verdict += " (a false alarm)" * bool(tally.false_alarms[rows[side]])
                verdict = verdict if side else verdict.replace("(", "(was ")
            name = self.categories[difference.category].name
            lines.append(f"{difference.kind.capitalize()} {name}: {' → '.join(scores)}{verdict}")
        return lines

    def run_for_source(self, source: PaneSource) -> PursuitRun | None:
        """A method's has the other settings of the run that Pursue shows."""
        source = PursuitMethod.EP if source is BuiltinSource.NETWORKS_ONLY else source
        if isinstance(source, PursuitMethod) and (run := self._playback.current_run):
            setup = run.setup.with_method(source)
            is_it = (
                run.saved_run and run.is_finished and run.setup == setup and not run.branch_title
            )
            return run if is_it else self._runs.get_or_create(setup)
        return source if isinstance(source, PursuitRun) else None

    def pane_content(self, number: int) -> PaneContent:
        pane = self.panes[number]
        example = self.example
        categories = self.categories
        run = self.run_for_source(pane.source)
        progress = run and (run, len(run.steps), run.is_finished, self.is_stopped)
        key = pane, self._runs.loaded_photo, progress, example, self.options.measure, categories
        if self._contents.get(number, (None,))[0] != key:
            try:
                content = self._found(pane, run, example)
            except UserError as error:
                content = PaneContent(None, str(error))
            if (
                content.detections
                and example
                and example.is_complete.any()
                and pane.source is not BuiltinSource.LABELS
            ):
                content = replace(
                    content,
                    scorecard=PhotoScorecard(example, content.detections, self.options.measure),
                )
            self._contents[number] = key, content
        return self._contents[number][1]

    def pane_tally(self, number: int) -> ThresholdMatches | None:
        card = self.pane_content(number).scorecard
        return card.at_threshold(self.options.threshold, self.category_mask) if card else None

    def set_sources(self, sources: Sequence[PaneSource], step: int | None = None) -> None:
        self._set([PaneSpec(source, step) for source in sources])

    def set_pane(self, number: int, pane: PaneSpec) -> None:
        self._set([*self.panes[:number], pane, *self.panes[number + 1 :]])

    def set_pane_count(self, count: int) -> None:
        spare = [
            PaneSpec(s) for s in DEFAULT_SOURCES if s not in [pane.source for pane in self.panes]
        ]
        self._set([*self.panes, *spare][:count])

    def set_options(self, **changes: Any) -> None:
        self.options = replace(self.options, **changes)
        self._editor.notify_changed()

    def open_result_file(
        self, number: int, path: Path, find_key: Callable[[], Path | None]
    ) -> None:
        """`find_key` is asked for the COCO file that a bare list's ids refer to."""
        editor = self._editor
        worker = self._models.worker
        photos = {name: editor.project.absolute_path(name) for name in editor.photo_index.names}

        def read(key: Path | None) -> None:
            self.jobs.submit(lambda _: worker.call(_read_results, path, key, photos), arrived)
            editor.show_status(f"Reading {path.name}")

        def arrived(results: ExternalResults | None) -> None:
            if results:
                self._add_file(min(number, len(self.panes) - 1), results)
            elif key := find_key():
                read(key)
            else:
                editor.show_status(
                    f"{path.name} has only ids, so it needs the COCO file that they refer to"
                )

        read(None)

    def clear_result_files(self) -> None:
        self.jobs.discard_pending()
        self.result_files = []
        self._drop_lost_sources()

    def stop(self) -> None:
        self.is_stopped = True
        self._runs.request_next_step(None)

    def resume(self) -> None:
        self._set(self.panes)

    def sync(self) -> None:
        """Call this when the runs have changed."""
        if self._picture is not self._runs.loaded_photo:
            self._picture = self._runs.loaded_photo
            self.is_stopped = False
        self._drop_lost_sources()
        self._runs.request_next_step(None if self.is_stopped else self.first_unfinished_run)

    def _set(self, panes: list[PaneSpec]) -> None:
        self.panes = panes
        self.is_stopped = False
        self._picture = self._runs.loaded_photo
        if max(self.options.pair) >= len(panes):
            self.options = replace(self.options, pair=(0, 1))
        self._editor.notify_changed()

    def _add_file(self, number: int, results: ExternalResults) -> None:
        same = [file for file in self.result_files if file.path == results.path]
        self.result_files = [*(file for file in self.result_files if file not in same), results]
        self.panes = [PaneSpec(results) if pane.source in same else pane for pane in self.panes]
        self.set_pane(number, PaneSpec(results))
        words = (
            f"{results.path.name} has {format_count(len(results.photos), 'photo')} of this project"
        )
        known = category_indices(self.categories)
        if strange := [label for label in results.labels if label_key(label) not in known]:
            words += f". Left out, as no category of the model: {summarise_lines(strange)}"
        self._editor.show_status(words)
        if problems := results.problems:
            self._editor.show_error(summarise_lines(problems))

    def _drop_lost_sources(self) -> None:
        there = [*BuiltinSource, *PursuitMethod, *self._runs.all, *self.result_files]
        self.panes = [
            p if p.source in there else PaneSpec(DEFAULT_SOURCES[n])
            for n, p in enumerate(self.panes)
        ]

    def _found(
        self, pane: PaneSpec, run: PursuitRun | None, example: GroundTruth | None
    ) -> PaneContent:
        picture = self._runs.loaded_photo
        categories = self.categories
        if not picture:
            return PaneContent(None)
        if isinstance(pane.source, ExternalResults):
            return PaneContent(
                pane.source.detections_for(picture.entry.path, picture.photo.frame, categories)
            )
        if pane.source is BuiltinSource.LABELS:
            if not example:
                return PaneContent(None, "This photo has no labels")
            found, numbers = example.certain_objects
            return PaneContent(
                Detections(example.frame.to_pixels(found), numbers, np.ones(len(found)))
            )
        waiting = "stopped" if self.is_stopped else "working"
        if not (run and run.steps):
            return PaneContent(None, waiting.capitalize())
        step = run.steps[-1 if pane.step is None else min(pane.step, len(run.steps) - 1)]
        note = format_count(step.question_count, "question")
        if not run.is_finished and (pane.step is None or pane.step > step.number):
            note += " so far" + f", {waiting}" * (not run.saved_run)
        if run.saved_run:
            note += f", saved with model {run.saved_run.model}"
        if pane.source is not BuiltinSource.NETWORKS_ONLY:
            return PaneContent(
                remap_categories(step.detections, run.category_names, categories), note
            )
        if not step.diagnostics:
            return PaneContent(None, "This run was saved without them; start a new run in Pursue")
        return PaneContent(
            remap_categories(
                step.diagnostics.context_free_detections, run.category_names, categories
            ),
            note,
        )


def _read_results(path: Path, key: Path | None, photos: dict[str, Path]) -> ExternalResults | None:
    from epviewer.formats.labels.coco.coco_detections import (
        read_external_results,  # the window starts without pydantic
    )

    return read_external_results(path, key, photos)
