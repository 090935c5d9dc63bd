"""What the Compare view shows: a source of detections in each pane, and how they are judged."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.evaluation.scorecard import ThresholdMatches
from epviewer.geometry.arrays import Bools
from epviewer.priors.parameters import default_priors
from epviewer.pursuit.settings import PursuitMethod
from epviewer.records.differences import DetectionDifference, diff_detections
from epviewer.records.external_results import ExternalResults
from epviewer.records.ground_truth import GroundTruth
from epviewer.records.labels import Label, category_indices, label_key
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.model_loader import ModelLoader
from epviewer.workspace.compare.networks_alone import NetworksAlone, NetworkSource
from epviewer.workspace.compare.pane_contents import PaneContents, PaneInputs
from epviewer.workspace.compare.panes import (
    DEFAULT_SOURCES,
    MIN_PANES,
    BuiltinSource,
    CompareOptions,
    ObjectFocus,
    PaneContent,
    PaneSource,
    PaneSpec,
)
from epviewer.workspace.compare.result_files import ResultFiles
from epviewer.workspace.compare.wording import JudgedPane, describe_difference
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
        self.focus: ObjectFocus | None = None  # for the view to zoom to, once
        self.is_stopped = False
        self.jobs = JobQueue(editor.post, editor.notify_changed, editor.show_error)
        self.result_files = ResultFiles(editor, model_loader, self.jobs)
        self.networks_alone = NetworksAlone(model_loader, self.jobs, editor.notify_changed)
        self._editor = editor
        self._playback = playback
        self._ground_truth_cache = ground_truth
        self._runs = playback.runs
        self._loaded_photo = playback.runs.loaded_photo
        self._contents = PaneContents(self.networks_alone)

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
    def ground_truth(self) -> GroundTruth | None:
        """The current photo's ground truth, if it has labels."""
        return self._ground_truth_cache.for_categories(tuple(self.categories))

    @property
    def category_mask(self) -> Bools:
        """Whether each category is shown, of shape (categories,)."""
        return np.array([category.name not in self.options.hidden for category in self.categories])

    @property
    def lacking_categories(self) -> list[list[str]]:
        """For each pane, the names of the shown categories that its source cannot find."""
        names = [category.name for category in self.categories]
        masks = (self.pane_content(index).can_find for index in range(len(self.panes)))
        return [
            [] if can_find is None else list(compress(names, self.category_mask & ~can_find))
            for can_find in masks
        ]

    @property
    def scored_mask(self) -> Bools:
        """Whether each category counts: it is shown, and every pane's source can find it."""
        masks = (self.pane_content(index).can_find for index in range(len(self.panes)))
        known_masks = [can_find for can_find in masks if can_find is not None]
        return np.asarray(np.all([self.category_mask, *known_masks], axis=0))

    @property
    def baseline_sources(self) -> list[PaneSource]:
        """The networks without the scene model: together on its questions, and each alone."""
        return [BuiltinSource.NETWORKS_ONLY, *self.networks_alone.sources]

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
            *dict.fromkeys([*self.baseline_sources, *self._shown_networks]),
            *PursuitMethod,
            BuiltinSource.LABELS,
            *other_runs,
            *self.result_files.all,
        ]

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
        """How the detections differ between the pair of panes in the options.

        What a network or a file cannot find is left out. Between two runs that look for different
        things, those things are what the user has come to see.
        """
        first, second = (self.pane_content(index).detections for index in self.options.pair)
        if not (first and second):
            return []
        sources = [self.panes[index].source for index in self.options.pair]
        are_runs = not any(isinstance(one, NetworkSource | ExternalResults) for one in sources)
        is_shown = self.category_mask if are_runs else self.scored_mask
        differences = diff_detections(first, second, self.options.threshold)
        return [difference for difference in differences if is_shown[difference.category]]

    def describe_differences(self, differences: Sequence[DetectionDifference]) -> list[str]:
        """A line for each disagreement, with its scores and with what the labels say of it."""
        first, second = (
            JudgedPane(
                source=self.panes[index].source,
                detections=self.pane_content(index).detections,
                matches=self.pane_tally(index),
                threshold=self.options.threshold,
            )
            for index in self.options.pair
        )
        return [
            describe_difference(
                difference, self.categories[difference.category].name, first, second
            )
            for difference in differences
        ]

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
        return self._runs.get_or_create(setup, uses_stored_plane=run.plane_marks is not None)

    def pane_content(self, index: int) -> PaneContent:
        """What a pane draws. It is the same object until something that it depends on changes."""
        pane = self.panes[index]
        inputs = PaneInputs(
            pane=pane,
            run=self.run_for_source(pane.source),
            loaded_photo=self._runs.loaded_photo,
            ground_truth=self.ground_truth,
            categories=self.categories,
            measure=self.options.measure,
            is_stopped=self.is_stopped,
        )
        return self._contents.get(index, inputs)

    def pane_tally(self, index: int) -> ThresholdMatches | None:
        """A pane's hits and false alarms at the chosen threshold, if there are labels."""
        scorecard = self.pane_content(index).scorecard
        return (
            scorecard.at_threshold(self.options.threshold, self.scored_mask) if scorecard else None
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

    def set_against_model(self, source: PaneSource) -> None:
        """Show a source in the first pane, and Entropy Pursuit in the second."""
        self._set_panes([PaneSpec(source), PaneSpec(PursuitMethod.EP), *self.panes[MIN_PANES:]])

    def look_at(self, focus: ObjectFocus) -> None:
        """Have the panes zoom to a place, as soon as its photo is shown."""
        self.focus = focus
        self._editor.notify_changed()

    def show_next_network(self) -> None:
        """Set against the model the network after that of the first pane, or else the first."""
        sources = self.baseline_sources
        shown = self.panes[0].source
        index = sources.index(shown) if shown in sources else 0
        self.set_against_model(sources[(index + 1) % len(sources)])

    def open_result_file(
        self, index: int | None, path: Path, ask_for_id_file: Callable[[], Path | None]
    ) -> None:
        """Read another detector's results in the background, and show them in a pane or in none."""

        def on_opened(results: ExternalResults) -> None:
            panes = list(self.panes)
            for position, pane in enumerate(panes):
                if isinstance(pane.source, ExternalResults) and pane.source.path == path:
                    panes[position] = PaneSpec(results)
            if index is not None:
                panes[min(index, len(panes) - 1)] = PaneSpec(results)
            self._set_panes(panes)

        self.result_files.open(path, self.categories, ask_for_id_file, on_opened)

    def clear_result_files(self) -> None:
        self.jobs.discard_pending()
        self.result_files.all = []
        self.focus = None
        self._replace_lost_sources()

    def stop(self) -> None:
        """Work out no more steps, until the panes or the photo change."""
        self.is_stopped = True
        self._runs.request_next_step(None)

    def cancel(self) -> None:
        """Stop, and also give up the networks' look at the photo, with any download for it."""
        self.jobs.cancel()
        self.stop()
        self._editor.notify_changed()

    def resume(self) -> None:
        self._set_panes(self.panes)

    def sync(self) -> None:
        """Ask for the next step that a pane waits for, after the runs have changed."""
        if self._loaded_photo is not self._runs.loaded_photo:
            self._loaded_photo = self._runs.loaded_photo
            self.is_stopped = False
        self._replace_lost_sources()
        self._runs.request_next_step(None if self.is_stopped else self.first_unfinished_run)
        if self._loaded_photo and not self.is_stopped:
            for source in self._shown_networks:
                self.networks_alone.request(source, self._loaded_photo, self._playback.setup.device)

    @property
    def _shown_sources(self) -> list[PaneSource]:
        return [pane.source for pane in self.panes]

    @property
    def _shown_networks(self) -> list[NetworkSource]:
        return [source for source in self._shown_sources if isinstance(source, NetworkSource)]

    def _set_panes(self, panes: list[PaneSpec]) -> None:
        self.networks_alone.allow_retry()
        self.panes = panes
        self.is_stopped = False
        self._loaded_photo = self._runs.loaded_photo
        if max(self.options.pair) >= len(panes):
            self.options = replace(self.options, pair=(0, 1))
        self._editor.notify_changed()

    def _replace_lost_sources(self) -> None:
        """A pane whose run or file is gone goes back to its default source."""
        sources: list[PaneSource] = [*BuiltinSource, *PursuitMethod]
        sources += [*self._runs.all, *self._shown_networks]
        sources += self.result_files.all
        self.panes = [
            pane if pane.source in sources else PaneSpec(DEFAULT_SOURCES[index])
            for index, pane in enumerate(self.panes)
        ]
