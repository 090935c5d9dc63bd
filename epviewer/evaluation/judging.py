"""Holding every source against the labels of one photo."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from epviewer.evaluation.error_finding import PhotoErrorFinder
from epviewer.evaluation.errors import DetectionError
from epviewer.evaluation.measures import MatchResults, match_by_measure
from epviewer.evaluation.outline_measures import match_outlines, top_overlap
from epviewer.evaluation.sources import MAIN_RUN, NO_PRIOR_RUN, OUTLINED_RUN, SourceScores
from epviewer.evaluation.trials import PhotoTrial, measure_steps
from epviewer.geometry.arrays import Bools
from epviewer.pursuit.settings import PursuitMethod
from epviewer.records.detections import SCORE_THRESHOLD
from epviewer.records.differences import diff_detections
from epviewer.records.findings import PhotoFindings
from epviewer.records.ground_truth import GroundTruth
from epviewer.records.steps import Step, collect_answers


@dataclass(frozen=True, eq=False)
class PhotoTask:
    """One photo to be scored, and what its labels are good for."""

    name: str
    ground_truth: GroundTruth
    outlined_categories: Bools  # those whose outlines are scored in it

    @property
    def needs_segmenter(self) -> bool:
        return bool(self.outlined_categories.any() or self.ground_truth.tops)


@dataclass(frozen=True, eq=False)
class PhotoOutputs:
    """What all the sources made of one photo, by their names."""

    runs: Mapping[str, Sequence[Step]]
    networks: Mapping[str, PhotoFindings]
    files: Mapping[str, PhotoFindings]


def judge_photo(
    task: PhotoTask,
    outputs: PhotoOutputs,
    category_names: Sequence[str],
    is_outlined_everywhere: bool,
) -> tuple[PhotoTrial, list[DetectionError]]:
    """Every source's scores on a photo, and their errors.

    The outlined run's boxes are scored only if it is made on every photo of the set.
    """
    ground_truth = task.ground_truth
    runs = outputs.runs
    findings = {run: _run_findings(run, steps, ground_truth) for run, steps in runs.items()}
    findings |= {**outputs.networks, **outputs.files}
    box_findings = {
        source: source_findings
        for source, source_findings in findings.items()
        if source != OUTLINED_RUN or is_outlined_everywhere
    }
    metrics = {run: measure_steps(ground_truth, steps) for run, steps in runs.items()}

    scores = {}
    for source, source_findings in findings.items():
        has_detected = np.isin(range(len(category_names)), source_findings.detections.categories)
        last_step = metrics[source][-1] if source in metrics else None
        box_matches = {}
        if source in box_findings:
            detections = source_findings.detections
            box_matches = (
                last_step.matches if last_step else match_by_measure(ground_truth, detections)
            )
        top = source_findings.top
        scores[source] = SourceScores(
            matches=_with_outline_matches(task, source_findings, box_matches),
            top_overlap=(
                top_overlap(ground_truth, top) if ground_truth.tops and top is not None else None
            ),
            has_detected=source_findings.can_find if source in outputs.files else has_detected,
            question_count=last_step.question_count if last_step else None,
            seconds=last_step.seconds if last_step else None,
        )

    differences = diff_detections(
        findings[NO_PRIOR_RUN].detections, findings[MAIN_RUN].detections, SCORE_THRESHOLD
    )
    trial = PhotoTrial(
        photo_name=task.name,
        ground_truth=ground_truth,
        scores=scores,
        runs={run: steps for run, steps in metrics.items() if run in box_findings},
        answers=collect_answers(runs.get(PursuitMethod.ALL, runs[MAIN_RUN])),
        disagreements=len(differences),
    )
    witnesses = [MAIN_RUN, *outputs.networks, *outputs.files]
    finder = PhotoErrorFinder(task.name, ground_truth, category_names, box_findings, witnesses)
    errors = [
        error for source in box_findings for error in finder.errors_of(source, runs.get(source, ()))
    ]
    return trial, errors


def _run_findings(run: str, steps: Sequence[Step], ground_truth: GroundTruth) -> PhotoFindings:
    """A run's last step. Only the two main runs are judged on the top."""
    detections = steps[-1].detections
    segmentations = None
    if run == OUTLINED_RUN:
        outlines = detections.outlines or [None] * len(detections.scores)
        segmentations = tuple(outline.parts if outline else None for outline in outlines)
    top = None
    if run in (MAIN_RUN, OUTLINED_RUN):
        table = steps[-1].belief.table if steps[-1].belief else None
        top = (ground_truth.frame.to_pixels(table.outline),) if table else ()
    return PhotoFindings(
        detections=detections,
        can_find=np.ones(len(ground_truth.is_complete), bool),
        segmentations=segmentations,
        top=top,
    )


def _with_outline_matches(
    task: PhotoTask, findings: PhotoFindings, box_matches: Mapping[str, MatchResults]
) -> dict[str, tuple[MatchResults, ...]]:
    """A source's matches by measure: those of its boxes, and of its outlines if they are scored."""
    matches: dict[str, tuple[MatchResults, ...]] = {
        measure: (results,) for measure, results in box_matches.items()
    }
    if task.outlined_categories.any() and findings.segmentations is not None:
        by_overlap = match_outlines(task.ground_truth, findings, task.outlined_categories)
        matches |= {"mask": by_overlap, "mask50": by_overlap[:1]}
    return matches
