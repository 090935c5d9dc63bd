"""From a pane's source to what it draws, which is kept until something changes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from epviewer.evaluation.scorecard import PhotoScorecard
from epviewer.records.external_results import ExternalResults
from epviewer.records.ground_truth import GroundTruth
from epviewer.records.labels import Label
from epviewer.util.errors import UserError
from epviewer.workspace.background.photo_loader import LoadedPhoto
from epviewer.workspace.compare.networks_alone import NetworksAlone, NetworkSource
from epviewer.workspace.compare.panes import (
    BuiltinSource,
    PaneContent,
    PaneSpec,
    labels_content,
    run_content,
)
from epviewer.workspace.pursue.runs import PursuitRun


@dataclass(frozen=True)
class PaneInputs:
    """All that a pane's content depends on, but for how far its source has got."""

    pane: PaneSpec
    run: PursuitRun | None  # behind its source
    loaded_photo: LoadedPhoto | None
    ground_truth: GroundTruth | None
    categories: Sequence[Label]
    measure: str
    is_stopped: bool


class PaneContents:
    """Builds each pane's content, and matches it to the labels."""

    def __init__(self, networks_alone: NetworksAlone) -> None:
        self._networks_alone = networks_alone
        self._cached: dict[int, tuple[object, PaneContent]] = {}  # by pane, with what it came from

    def get(self, index: int, inputs: PaneInputs) -> PaneContent:
        progress: object = None
        if inputs.run:
            progress = (len(inputs.run.steps), inputs.run.is_finished)
        elif isinstance(inputs.pane.source, NetworkSource):
            progress = self._networks_alone.progress(inputs.pane.source)
        cached_key, content = self._cached.get(index, (None, None))
        if content is None or cached_key != (inputs, progress):
            content = self._build(inputs)
            self._cached[index] = (inputs, progress), content
        return content

    def _build(self, inputs: PaneInputs) -> PaneContent:
        ground_truth = inputs.ground_truth
        if not inputs.loaded_photo:
            return PaneContent(None)
        if inputs.pane.source is BuiltinSource.LABELS:
            return labels_content(ground_truth)
        try:
            content = self._source_content(inputs, inputs.loaded_photo)
        except UserError as error:
            return PaneContent(None, str(error))
        if content.detections and ground_truth and ground_truth.is_complete.any():
            scorecard = PhotoScorecard(ground_truth, content.detections, inputs.measure)
            return replace(content, scorecard=scorecard)
        return content

    def _source_content(self, inputs: PaneInputs, loaded_photo: LoadedPhoto) -> PaneContent:
        source = inputs.pane.source
        categories = inputs.categories
        if isinstance(source, ExternalResults):
            name = loaded_photo.entry.path
            of_file = source.findings_for(name, loaded_photo.photo.frame, categories)
            return PaneContent(of_file.detections, can_find=of_file.can_find)
        if not isinstance(source, NetworkSource):
            return run_content(inputs.pane, inputs.run, categories, inputs.is_stopped)
        findings = self._networks_alone.findings(source, loaded_photo, categories)
        if not findings:
            return PaneContent(None, "Working" if self._networks_alone.is_working else "Stopped")
        note = "its own scores, not calibrated"
        return PaneContent(findings.detections, note, can_find=findings.can_find)
