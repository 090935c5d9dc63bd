"""Scoring a detector on labelled photos: the one way for the command, the window and Python."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress

import numpy as np

from epviewer.evaluation.errors import DetectionError, ErrorFilter, error_rows, select_errors
from epviewer.evaluation.judging import PhotoOutputs, PhotoTask, judge_photo
from epviewer.evaluation.rows import ResultTables
from epviewer.evaluation.sources import (
    MAIN_RUN,
    NO_PRIOR_RUN,
    OUTLINED_RUN,
    SHIPPED_RUN,
    Source,
    SourceKind,
    findable_categories,
)
from epviewer.evaluation.tables import build_result_tables
from epviewer.evaluation.trials import PhotoTrial, make_runs
from epviewer.formats.results.detections_json import ImageEntry, build_image_entry
from epviewer.geometry.arrays import Bools
from epviewer.networks.caches import photo_cache_path
from epviewer.photos.decoder import Photo, read_photo, size_mismatch_message
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.settings import PursuitSettings
from epviewer.records.findings import PhotoFindings
from epviewer.records.network_choice import NetworkChoice
from epviewer.services.scoring_inputs import ScoringInputs, read_scoring_inputs
from epviewer.services.scoring_request import ScoringRequest
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback


@dataclass(frozen=True, eq=False)
class ScoredPhoto:
    """What comes of one photo, besides its part in the tables."""

    errors: list[DetectionError]  # of every source
    result_entries: dict[str, ImageEntry]  # each run's result, as `detect` writes it


@dataclass(frozen=True, eq=False)
class EvaluationResults:
    """A finished evaluation."""

    tables: ResultTables  # all of `TABLE_NAMES`
    sources: list[Source]
    result_entries: dict[str, list[ImageEntry]]  # by run, with an entry for each of its photos
    photo_count: int
    notes: list[str]
    problems: list[str]


def evaluate_detector(
    detector: RecipeDetector, request: ScoringRequest, on_progress: ProgressCallback
) -> EvaluationResults:
    """Score all the sources of a request, and each of the detector's networks alone."""
    inputs = read_scoring_inputs(request, detector.priors, on_progress)
    return Scoring(detector, request, inputs).finish(on_progress)


class Scoring:
    """An evaluation under way. Its tables can be built after any photo."""

    def __init__(
        self, detector: RecipeDetector, request: ScoringRequest, inputs: ScoringInputs
    ) -> None:
        self.inputs = inputs
        self.done_count = 0  # of the inputs' tasks
        self.problems = list(inputs.problems)
        self._detector = detector
        self._request = request
        self._trials: list[PhotoTrial] = []
        self._plan = dict(request.runs)
        if detector.recipe.spec.has_sightings and any(
            task.needs_segmenter for task in inputs.tasks
        ):
            self._plan[OUTLINED_RUN] = replace(request.runs[MAIN_RUN], boxes_only=False)
        self._is_outlined_everywhere = all(task.needs_segmenter for task in inputs.tasks)
        self._shipped_detector = None
        if request.scores_shipped_model and inputs.is_new_to_shipped_model:
            self._shipped_detector = detector.with_shipped_model()
        self.sources = self._list_sources()

    @property
    def is_finished(self) -> bool:
        return self.done_count == len(self.inputs.tasks)

    def finish(self, on_progress: ProgressCallback) -> EvaluationResults:
        """Score every photo, and build all the tables."""
        errors: dict[str, list[DetectionError]] = {source.name: [] for source in self.sources}
        result_entries: dict[str, list[ImageEntry]] = {}
        while not self.is_finished:
            scored_photo = self.score_next(on_progress)
            for error in scored_photo.errors:
                errors[error.source].append(error)
            for run, entry in scored_photo.result_entries.items():
                result_entries.setdefault(run, []).append(entry)
        on_progress("Summing up", 0, 0)
        tables = self.build_tables()
        if tables is None:
            raise UserError(f"{self.problems[-1]}; no other photo can be used either")
        usual = ErrorFilter()
        findable = self.findable_names()
        tables["errors"] = []
        for own_errors in errors.values():
            selected = select_errors(own_errors, usual, findable)
            tables["errors"] += error_rows(selected, usual.threshold)
        return EvaluationResults(
            tables=tables,
            sources=self.sources,
            result_entries=result_entries,
            photo_count=len(self._trials),
            notes=self.inputs.notes,
            problems=self.problems,
        )

    def score_next(self, on_progress: ProgressCallback) -> ScoredPhoto:
        """Score one more photo. One that cannot be read only adds to the `problems`."""
        task = self.inputs.tasks[self.done_count]
        total = len(self.inputs.tasks)
        progress_text = f"Evaluating photo {self.done_count + 1} of {total}"
        on_step = partial(on_progress, progress_text, self.done_count, total)
        plan = dict(self._plan)
        if not task.needs_segmenter:
            plan.pop(OUTLINED_RUN, None)
        if OUTLINED_RUN in plan:
            self._detector.prepare(plan[OUTLINED_RUN], on_progress)
        on_step()
        photo = self._read_photo(task)
        scored_photo = self._score(task, photo, plan, on_step) if photo else ScoredPhoto([], {})
        self.done_count += 1
        return scored_photo

    def build_tables(self) -> ResultTables | None:
        """The tables of the photos so far, but for the errors. None before the first."""
        if not self._trials:
            return None
        rng = np.random.default_rng(self._request.runs[MAIN_RUN].seed)
        category_names = self._detector.category_names
        return build_result_tables(self._trials, self._findable(), category_names, rng)

    def findable_names(self) -> dict[str, list[str]]:
        """By each source's name, the categories that it has, to judge by the photos so far."""
        return {
            source: list(compress(self._detector.category_names, can_find))
            for source, can_find in self._findable().items()
        }

    def _findable(self) -> dict[str, Bools]:
        if not self._trials:
            return {}
        return findable_categories(self.sources, [trial.scores for trial in self._trials])

    def _list_sources(self) -> list[Source]:
        """The main run and its kin, the other runs, the networks alone, and the files."""
        settings_by_run: dict[str, PursuitSettings] = {MAIN_RUN: self._plan[MAIN_RUN]}
        if OUTLINED_RUN in self._plan:
            settings_by_run[OUTLINED_RUN] = self._plan[OUTLINED_RUN]
        settings_by_run[NO_PRIOR_RUN] = self._plan[MAIN_RUN]
        sources = {}
        for run, settings in (settings_by_run | self._plan).items():
            sources[run] = Source(run, SourceKind.PURSUIT, settings=settings)
            if run == MAIN_RUN and self._shipped_detector:
                sources[SHIPPED_RUN] = Source(SHIPPED_RUN, SourceKind.OTHER_MODEL)
        for network in self._detector.network_names:
            short_name = NetworkChoice(network).short_name
            name = _unused_name(f"{short_name}-alone", f"{network}-alone", sources)
            sources[name] = Source(name, SourceKind.NETWORK, network_name=network)
        for file in self.inputs.result_files:
            name = _unused_name(file.path.name, str(file.path.absolute()), sources)
            sources[name] = Source(name, SourceKind.FILE, file=file.path)
        return list(sources.values())

    def _read_photo(self, task: PhotoTask) -> Photo | None:
        ground_truth = task.ground_truth
        try:
            photo = read_photo(ground_truth.path)
        except UserError as error:
            self.problems.append(str(error))
            return None
        if photo.frame != ground_truth.frame:
            self.problems.append(size_mismatch_message(photo.path, photo.frame, ground_truth.frame))
            return None
        return photo

    def _score(
        self,
        task: PhotoTask,
        photo: Photo,
        plan: dict[str, PursuitSettings],
        on_step: Callable[[], None],
    ) -> ScoredPhoto:
        detector = self._detector
        photo_cache = photo_cache_path(self._request.cache_folder, photo.path)
        runs = make_runs(detector, photo, plan, self._request.policies, photo_cache, on_step)
        if self._shipped_detector:
            shipped_plan = {SHIPPED_RUN: plan[MAIN_RUN]}
            runs |= make_runs(self._shipped_detector, photo, shipped_plan, {}, photo_cache, on_step)
        by_network = detector.detect_alone(photo, photo_cache)
        networks = {
            source.name: by_network[source.network_name]
            for source in self.sources
            if source.network_name
        }
        outputs = PhotoOutputs(runs=runs, networks=networks, files=self._file_findings(task))
        trial, errors = judge_photo(
            task, outputs, detector.category_names, self._is_outlined_everywhere
        )
        self._trials.append(trial)
        result_entries = {
            run: build_image_entry(task.name, photo.frame, steps, trial.scores[run].seconds or 0)
            for run, steps in runs.items()
        }
        return ScoredPhoto(errors=errors, result_entries=result_entries)

    def _file_findings(self, task: PhotoTask) -> dict[str, PhotoFindings]:
        priors = self._detector.priors
        names = [source.name for source in self.sources if source.kind is SourceKind.FILE]
        return {
            name: file.findings_for(
                task.name, task.ground_truth.frame, priors.categories, priors.table_labels
            )
            for name, file in zip(names, self.inputs.result_files, strict=True)
        }


def _unused_name(short_name: str, full_name: str, taken: Collection[str]) -> str:
    return full_name if short_name in taken else short_name
