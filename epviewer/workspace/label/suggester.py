"""Drafts from a pursuit, and going through them one key at a time."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.frame import Frame
from epviewer.priors.parameters import default_priors
from epviewer.pursuit.detector import RecipeDetector
from epviewer.pursuit.settings import PursuitSettings
from epviewer.records.detections import SCORE_THRESHOLD
from epviewer.records.labels import Label, Shape, ShapeKind, as_points, box_shape, resolve_label
from epviewer.records.steps import Step
from epviewer.records.table import KnownTable
from epviewer.services.plane_marks import PlaneMarks
from epviewer.store.edits import additions_of, removals_of
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_count
from epviewer.workspace.background.jobs import JobQueue
from epviewer.workspace.background.model_loader import ModelLoader, describe_detector, reread_photo
from epviewer.workspace.background.photo_loader import LoadedPhoto
from epviewer.workspace.label.shape_edits import assign_to_photo, label_additions, update_shapes
from epviewer.workspace.label.table_plane import plane_marks_for_pursuit
from epviewer.workspace.label.tools.base import Tool
from epviewer.workspace.label.tools.toolbox import Toolbox
from epviewer.workspace.project.editor import ProjectEditor

DUPLICATE_COVERAGE = 0.5  # of the smaller of two boxes with one label, that the other covers

Suggestion = tuple[Sequence[str], Shape]  # the names that its label may have, and the draft


class Suggester:
    def __init__(self, editor: ProjectEditor, toolbox: Toolbox, models: ModelLoader) -> None:
        self.jobs = JobQueue(editor.post, editor.notify_changed, editor.show_error)
        self._editor = editor
        self._toolbox = toolbox
        self._models = models
        self.fixing_id: str | None = None

    @property
    def drafts(self) -> list[Shape]:
        return [shape for shape in self._editor.photo_labels.shapes if shape.draft]

    def suggest(self) -> None:
        if picture := self._editor.loaded_photo:
            work = partial(self._find, picture, plane_marks_for_pursuit(self._editor))
            self.jobs.submit(work, partial(self._arrived, picture))
            self._editor.notify_changed()

    def accept(self, every: bool = False) -> None:
        if drafts := self.drafts if every else self._in_hand():
            update_shapes(
                self._editor, f"Accept {format_count(len(drafts), 'draft')}", drafts, draft=False
            )
            self._next()

    def reject(self, every: bool = False) -> None:
        if drafts := self.drafts if every else self._in_hand():
            self._editor.commit(f"Reject {format_count(len(drafts), 'draft')}", removals_of(drafts))
            self._next()

    def start_fixing(self) -> None:
        """The next shape that is drawn takes the draft's label and its place."""
        if drafts := self._in_hand():
            editor = self._editor
            editor.select([drafts[0].id])
            self._toolbox.activate(self._toolbox.last_shape_tool, keep_selection=True)
            editor.current_label = drafts[0].label
            self.fixing_id = drafts[0].id
            editor.notify_changed()

    def activate_tool(self, tool: Tool) -> None:
        """While a draft is being fixed, any tool that draws may do it."""
        self._toolbox.activate(tool, keep_selection=self.fixing_id is not None)

    def sync(self) -> None:
        """Call this when the workbench has changed. Once a draft is fixed, on to the next."""
        given_up = self._toolbox.current is self._toolbox.select
        if self.fixing_id and (given_up or self.fixing_id not in self._editor.selected_ids):
            fixed = self.fixing_id not in [draft.id for draft in self.drafts]
            self.fixing_id = None
            if fixed and self.drafts:
                self._next()

    def _in_hand(self) -> list[Shape]:
        """The selected drafts. With none, the first is selected, so that it is seen first."""
        drafts = [shape for shape in self._editor.selected_shapes if shape.draft]
        if not drafts:
            self._next()
        return drafts

    def _next(self) -> None:
        self._editor.select(draft.id for draft in self.drafts[:1])
        if self.drafts:
            self._toolbox.activate(self._toolbox.select)

    def _find(
        self, picture: LoadedPhoto, marks: PlaneMarks | None, report: ProgressCallback
    ) -> list[Suggestion]:
        worker = self._models.worker
        detector = self._models.load_detector(report)
        photo = picture.photo
        source = worker.call(describe_detector, detector)
        known = marks.known_table() if marks else None
        step = worker.call(_last_step, detector, photo.path, photo.frame, known, report)
        fields: dict[str, Any] = {"maker": f"model:{source.identity}", "draft": True}
        found = step.detections.above_threshold(SCORE_THRESHOLD)
        suggestions = list[Suggestion]()
        for box, number, score in zip(found.boxes, found.categories, found.scores, strict=True):
            category = source.categories[number]
            attributes = {"score": round(float(score), 3)}
            draft = box_shape("", box, attributes=attributes, **fields)
            suggestions.append(((category.name, *category.synonyms), draft))
        if step.belief and step.belief.table and len(step.belief.table.outline) >= 3:
            outline = as_points(photo.frame.to_pixels(step.belief.table.outline))
            table = Shape("", ShapeKind.POLYGON, (outline,), **fields)
            suggestions.append((default_priors().table_labels, table))
        return suggestions

    def _arrived(self, picture: LoadedPhoto, suggestions: list[Suggestion]) -> None:
        editor = self._editor
        name = picture.entry.path
        with editor.catch_user_errors():
            sheet = editor.project.photo_labels(name)
            labels = _labels_by_names(editor.labels, [names for names, _ in suggestions])
            drafts = []
            used = []
            for names, draft in suggestions:
                label = labels[tuple(names)]
                same = np.reshape([s.box for s in sheet.shapes if s.label == label.name], (-1, 4))
                shares = boxes.covered_share(same, draft.box), boxes.covered_share(draft.box, same)
                if (
                    label.name not in sheet.complete
                    and not (np.array(shares) > DUPLICATE_COVERAGE).any()
                ):
                    used.append(label)
                    drafts.append(replace(draft, label=label.name))
            changes = [*label_additions(editor, used), *additions_of(assign_to_photo(drafts, name))]
            editor.commit("Suggest", changes, picture)
            if name == editor.photo_name and self._toolbox.is_idle:
                self._next()
            editor.show_status(f"{format_count(len(drafts), 'new draft')} for {name}")


def _labels_by_names(
    labels: Sequence[Label], namings: Sequence[Sequence[str]]
) -> dict[tuple[str, ...], Label]:
    """For each category's names, the project's label that goes by one, or else a new label."""
    found: dict[tuple[str, ...], Label] = {}
    for names in dict.fromkeys(map(tuple, namings)):
        found[names] = resolve_label([*labels, *found.values()], names)
    return found


def _last_step(
    detector: RecipeDetector,
    path: Path,
    frame: Frame,
    known: KnownTable | None,
    report: ProgressCallback,
) -> Step:
    for step in detector.pursue(reread_photo(path, frame), PursuitSettings(), known):
        report("Suggesting", step.question_count, step.budget)
    return step
