"""Drafts from a pursuit, and going through them one key at a time."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.geometry import boxes
from epviewer.geometry.frame import Frame
from epviewer.priors.parameters import shipped_priors
from epviewer.pursuit.detector import Detector
from epviewer.pursuit.settings import Settings
from epviewer.scene.detections import THRESHOLD
from epviewer.scene.labels import Kind, Label, Shape, as_points, box_shape, label_for
from epviewer.scene.progress import Report
from epviewer.scene.steps import Step
from epviewer.scene.table import KnownTable
from epviewer.scene.words import counted
from epviewer.store.edits import added, removed
from epviewer.workspace.bench import Workbench
from epviewer.workspace.jobs import Jobs
from epviewer.workspace.marks import Marked
from epviewer.workspace.measuring import marked_for_pursuit
from epviewer.workspace.models import Models, described, photo_at
from epviewer.workspace.pictures import Picture
from epviewer.workspace.shape_edits import alter, label_additions, placed
from epviewer.workspace.tools.base import Tool
from epviewer.workspace.tools.toolbox import Toolbox

SAME_OBJECT = 0.5  # of the smaller of two boxes with one label, that the other covers

Suggestion = tuple[Sequence[str], Shape]  # the names that its label may have, and the draft


class Suggesting:
    def __init__(self, bench: Workbench, toolbox: Toolbox, models: Models) -> None:
        self.jobs = Jobs(bench.post, bench.changed, bench.fail)
        self._bench, self._toolbox, self._models = bench, toolbox, models
        self.fixing: str | None = None

    @property
    def drafts(self) -> list[Shape]:
        return [shape for shape in self._bench.sheet.shapes if shape.draft]

    def suggest(self) -> None:
        if picture := self._bench.picture:
            work = partial(self._find, picture, marked_for_pursuit(self._bench))
            self.jobs.submit(work, partial(self._arrived, picture))
            self._bench.changed()

    def accept(self, every: bool = False) -> None:
        if drafts := self.drafts if every else self._in_hand():
            alter(self._bench, f"Accept {counted(len(drafts), 'draft')}", drafts, draft=False)
            self._next()

    def reject(self, every: bool = False) -> None:
        if drafts := self.drafts if every else self._in_hand():
            self._bench.commit(f"Reject {counted(len(drafts), 'draft')}", removed(drafts))
            self._next()

    def fix(self) -> None:
        """The next shape that is drawn takes the draft's label and its place."""
        if drafts := self._in_hand():
            bench = self._bench
            bench.select([drafts[0].id])
            self._toolbox.take(self._toolbox.outliner, keep_selection=True)
            bench.label, self.fixing = drafts[0].label, drafts[0].id
            bench.changed()

    def take(self, tool: Tool) -> None:
        """While a draft is being fixed, any tool that draws may do it."""
        self._toolbox.take(tool, keep_selection=self.fixing is not None)

    def follow(self) -> None:
        """Call this when the workbench has changed. Once a draft is fixed, on to the next."""
        given_up = self._toolbox.current is self._toolbox.select
        if self.fixing and (given_up or self.fixing not in self._bench.selection):
            fixed = self.fixing not in [draft.id for draft in self.drafts]
            self.fixing = None
            if fixed and self.drafts:
                self._next()

    def _in_hand(self) -> list[Shape]:
        """The selected drafts. With none, the first is selected, so that it is seen first."""
        drafts = [shape for shape in self._bench.selected if shape.draft]
        if not drafts:
            self._next()
        return drafts

    def _next(self) -> None:
        self._bench.select(draft.id for draft in self.drafts[:1])
        if self.drafts:
            self._toolbox.take(self._toolbox.select)

    def _find(self, picture: Picture, marks: Marked | None, report: Report) -> list[Suggestion]:
        worker, detector, photo = self._models.worker, self._models.detector(report), picture.photo
        source, known = worker.call(described, detector), marks.known_table() if marks else None
        step = worker.call(_last_step, detector, photo.path, photo.frame, known, report)
        fields: dict[str, Any] = {"maker": f"model:{source.identity}", "draft": True}
        found, suggestions = step.detections.above(THRESHOLD), list[Suggestion]()
        for box, number, score in zip(found.boxes, found.categories, found.scores, strict=True):
            category, attributes = source.categories[number], {"score": round(float(score), 3)}
            draft = box_shape("", box, attributes=attributes, **fields)
            suggestions.append(((category.name, *category.synonyms), draft))
        if step.belief and step.belief.table and len(step.belief.table.outline) >= 3:
            outline = as_points(photo.frame.to_pixels(step.belief.table.outline))
            table = Shape("", Kind.POLYGON, (outline,), **fields)
            suggestions.append((shipped_priors().table_labels, table))
        return suggestions

    def _arrived(self, picture: Picture, suggestions: list[Suggestion]) -> None:
        bench, name = self._bench, picture.entry.path
        with bench.guarded():
            sheet = bench.project.sheet(name)
            labels = _labels_by_names(bench.labels, [names for names, _ in suggestions])
            drafts = []
            used = []
            for names, draft in suggestions:
                label = labels[tuple(names)]
                same = np.reshape([s.box for s in sheet.shapes if s.label == label.name], (-1, 4))
                shares = boxes.covered_share(same, draft.box), boxes.covered_share(draft.box, same)
                if label.name not in sheet.complete and not (np.array(shares) > SAME_OBJECT).any():
                    used.append(label)
                    drafts.append(replace(draft, label=label.name))
            changes = [*label_additions(bench, used), *added(placed(drafts, name))]
            bench.commit("Suggest", changes, picture)
            if name == bench.name and self._toolbox.idle:
                self._next()
            bench.say(f"{counted(len(drafts), 'new draft')} for {name}")


def _labels_by_names(
    labels: Sequence[Label], namings: Sequence[Sequence[str]]
) -> dict[tuple[str, ...], Label]:
    """For each category's names, the project's label that goes by one, or else a new label."""
    found: dict[tuple[str, ...], Label] = {}
    for names in dict.fromkeys(map(tuple, namings)):
        found[names] = label_for([*labels, *found.values()], names)
    return found


def _last_step(
    detector: Detector, path: Path, frame: Frame, known: KnownTable | None, report: Report
) -> Step:
    for step in detector.steps(photo_at(path, frame), Settings(), known):
        report("Suggesting", step.questions, step.budget)
    return step
