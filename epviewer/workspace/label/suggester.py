"""Drafts from a pursuit, and going through them one key at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from epviewer.formats.labels.reading.listing import ellipse_shape
from epviewer.geometry import boxes
from epviewer.geometry.frame import Frame
from epviewer.priors.parameters import default_priors
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.settings import PursuitSettings
from epviewer.records.detections import SCORE_THRESHOLD, Detections
from epviewer.records.labels import Label, Shape, ShapeKind, as_points, box_shape, resolve_label
from epviewer.records.steps import Step
from epviewer.records.table import KnownTable
from epviewer.services.plane_marks import PlaneMarks
from epviewer.store.edits import additions_of, removals_of
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_count
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.model_loader import (
    DetectorInfo,
    ModelLoader,
    describe_detector,
    prepare_detector,
    reread_photo,
)
from epviewer.workspace.background.network_selection import blaming_crash_on
from epviewer.workspace.background.photo_loader import LoadedPhoto
from epviewer.workspace.label.shape_edits import assign_to_photo, label_additions, update_shapes
from epviewer.workspace.label.table_plane import plane_marks_for_pursuit
from epviewer.workspace.label.tools.base import Tool
from epviewer.workspace.label.tools.toolbox import Toolbox
from epviewer.workspace.project.editor import ProjectEditor

DUPLICATE_COVERAGE = 0.5  # of the smaller of two boxes with one label, that the other covers


@dataclass(frozen=True)
class Suggestion:
    """A draft that has no label yet, since the project may know its category by any name."""

    label_names: tuple[str, ...]
    draft: Shape
    warning: str | None = None  # for the status line, if the draft is added


class Suggester:
    """Puts a detector's drafts on a photo, for the user to accept, fix or reject."""

    def __init__(self, editor: ProjectEditor, toolbox: Toolbox, model_loader: ModelLoader) -> None:
        self.jobs = JobQueue(editor.post, editor.notify_changed, editor.show_error)
        self._editor = editor
        self._toolbox = toolbox
        self._model_loader = model_loader
        self.fixing_id: str | None = None  # of the draft that the next shape replaces

    @property
    def drafts(self) -> list[Shape]:
        """The current photo's drafts."""
        return [shape for shape in self._editor.photo_labels.shapes if shape.draft]

    def suggest(self) -> None:
        """Run a pursuit of the current photo in the background, and add its drafts."""
        if loaded_photo := self._editor.loaded_photo:
            work = partial(
                self._find_suggestions, loaded_photo, plane_marks_for_pursuit(self._editor)
            )
            self.jobs.submit(work, partial(self._on_suggestions_done, loaded_photo))
            self._editor.show_error(None)  # that of an earlier try is out of date

    def accept(self, all_drafts: bool = False) -> None:
        """Turn the selected drafts, or all, into ordinary shapes, and go on to the next."""
        drafts = self.drafts if all_drafts else self._drafts_to_judge()
        if drafts:
            title = f"Accept {format_count(len(drafts), 'draft')}"
            update_shapes(self._editor, title, drafts, draft=False)
            self._select_next_draft()

    def reject(self, all_drafts: bool = False) -> None:
        """Delete the selected drafts, or all, and go on to the next."""
        drafts = self.drafts if all_drafts else self._drafts_to_judge()
        if drafts:
            self._editor.commit(f"Reject {format_count(len(drafts), 'draft')}", removals_of(drafts))
            self._select_next_draft()

    def start_fixing(self) -> None:
        """Let the next shape that is drawn take the selected draft's label and its place."""
        if drafts := self._drafts_to_judge():
            editor = self._editor
            editor.select([drafts[0].id])
            self._toolbox.activate(self._toolbox.last_shape_tool, keep_selection=True)
            editor.current_label = drafts[0].label
            self.fixing_id = drafts[0].id
            editor.notify_changed()

    def activate_tool(self, tool: Tool) -> None:
        """Switch tools. A draft that is being fixed stays selected, so any tool may fix it."""
        self._toolbox.activate(tool, keep_selection=self.fixing_id is not None)

    def sync(self) -> None:
        """Notice that fixing has ended and, if the draft was replaced, go on to the next."""
        has_given_up = self._toolbox.current is self._toolbox.select
        if self.fixing_id and (has_given_up or self.fixing_id not in self._editor.selected_ids):
            is_fixed = self.fixing_id not in [draft.id for draft in self.drafts]
            self.fixing_id = None
            if is_fixed and self.drafts:
                self._select_next_draft()

    def _drafts_to_judge(self) -> list[Shape]:
        """The selected drafts. With none, the first is selected, so that it is seen first."""
        drafts = self._editor.selected_drafts
        if not drafts:
            self._select_next_draft()
        return drafts

    def _select_next_draft(self) -> None:
        self._editor.select(draft.id for draft in self.drafts[:1])
        if self.drafts:
            self._toolbox.activate(self._toolbox.select)

    def _find_suggestions(
        self,
        loaded_photo: LoadedPhoto,
        plane_marks: PlaneMarks | None,
        on_progress: ProgressCallback,
    ) -> list[Suggestion]:
        model_loader = self._model_loader
        worker = model_loader.worker
        options = model_loader.networks.options_for(model_loader.recipe)
        photo = loaded_photo.photo
        known_table = plane_marks.known_table() if plane_marks else None
        with blaming_crash_on(options):
            detector = model_loader.load_detector(on_progress, None, None, options)
            detector_info = worker.call(describe_detector, detector)
            step = worker.call(
                _pursue_to_end, detector, photo.path, photo.frame, known_table, on_progress
            )
        return _suggestions_from(step, detector_info, photo.frame)

    def _on_suggestions_done(
        self, loaded_photo: LoadedPhoto, suggestions: list[Suggestion]
    ) -> None:
        """The drafts go on the photo that they are for, even if another is shown by now."""
        editor = self._editor
        name = loaded_photo.entry.path
        with editor.catch_user_errors():
            photo_labels = editor.project.photo_labels(name)
            labels_by_names = _resolve_labels(editor.labels, suggestions)
            drafts = []
            used_labels = []
            warnings = []
            for suggestion in suggestions:
                label = labels_by_names[suggestion.label_names]
                draft = replace(suggestion.draft, label=label.name)
                if label.name in photo_labels.complete or _is_duplicate(draft, photo_labels.shapes):
                    continue
                used_labels.append(label)
                drafts.append(draft)
                if suggestion.warning:
                    warnings.append(suggestion.warning)
            drafts = assign_to_photo(drafts, name)
            changes = [*label_additions(editor, used_labels), *additions_of(drafts)]
            editor.commit("Suggest", changes, loaded_photo)
            if name == editor.photo_name and self._toolbox.is_idle:
                self._select_next_draft()
            summary = f"{format_count(len(drafts), 'new draft')} for {name}"
            editor.show_status("; ".join([summary, *warnings]))


def _suggestions_from(step: Step, detector_info: DetectorInfo, frame: Frame) -> list[Suggestion]:
    """A shape for each of a step's likely detections, and a polygon for its table."""
    maker = f"model:{detector_info.identity}"
    detections = step.detections.above_threshold(SCORE_THRESHOLD)
    suggestions = []
    for row, category_index in enumerate(detections.categories):
        category = detector_info.categories[category_index]
        attributes = {"score": round(float(detections.scores[row]), 3)}
        draft = replace(_shape_of(detections, row), attributes=attributes, maker=maker, draft=True)
        suggestions.append(Suggestion((category.name, *category.synonyms), draft))
    table = step.belief.table if step.belief else None
    if table and len(table.outline) >= 3:
        outline = as_points(frame.to_pixels(table.outline))
        draft = Shape(label="", kind=ShapeKind.POLYGON, parts=(outline,), maker=maker, draft=True)
        warning = "the table's top is unsure" if table.plane and not table.is_sure else None
        suggestions.append(Suggestion(tuple(default_priors().table_labels), draft, warning))
    return suggestions


def _shape_of(detections: Detections, row: int) -> Shape:
    """A plate's ellipse, or else the outline's polygons, or else the box. It has no label."""
    outline = detections.outlines[row] if detections.outlines else None
    if not outline:
        return box_shape("", detections.boxes[row])
    if outline.ellipse:
        return ellipse_shape("", outline.ellipse)
    return Shape(label="", kind=ShapeKind.POLYGON, parts=tuple(map(as_points, outline.parts)))


def _is_duplicate(draft: Shape, shapes: Sequence[Shape]) -> bool:
    """Whether a shape with the draft's label is in its place already."""
    existing = np.reshape([shape.box for shape in shapes if shape.label == draft.label], (-1, 4))
    coverages = [boxes.covered_share(existing, draft.box), boxes.covered_share(draft.box, existing)]
    return bool((np.array(coverages) > DUPLICATE_COVERAGE).any())


def _resolve_labels(
    labels: Sequence[Label], suggestions: Sequence[Suggestion]
) -> dict[tuple[str, ...], Label]:
    """For each category's names, the project's label that goes by one, or else a new label."""
    resolved: dict[tuple[str, ...], Label] = {}
    for suggestion in suggestions:
        names = suggestion.label_names
        if names not in resolved:
            resolved[names] = resolve_label([*labels, *resolved.values()], names)
    return resolved


def _pursue_to_end(
    detector: RecipeDetector,
    path: Path,
    frame: Frame,
    known_table: KnownTable | None,
    on_progress: ProgressCallback,
) -> Step:
    """Runs in the worker, and returns the last step."""
    settings = PursuitSettings()
    prepare_detector(detector, settings, on_progress)
    for step in detector.pursue(reread_photo(path, frame), settings, known_table):
        on_progress("Suggesting", step.question_count, step.budget)
    return step
