"""What the Compare view shows: a source of detections in each pane, and how they are judged."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.evaluation.scorecard import Scorecard, Tally
from epviewer.geometry.arrays import Bools
from epviewer.priors.parameters import shipped_priors
from epviewer.pursuit.settings import Method
from epviewer.scene.detections import Detections
from epviewer.scene.differences import Change, Difference, differences
from epviewer.scene.errors import UserError
from epviewer.scene.examples import Example
from epviewer.scene.labels import Label, category_numbers, label_key
from epviewer.scene.outside import Results, translated
from epviewer.scene.words import counted, first_of
from epviewer.workspace.bench import Workbench
from epviewer.workspace.jobs import Jobs
from epviewer.workspace.models import Models
from epviewer.workspace.panes import (
    FIRST_SOURCES,
    LEAST_PANES,
    Content,
    Fixed,
    Judging,
    Pane,
    Source,
)
from epviewer.workspace.playback import Playback
from epviewer.workspace.runs import Run
from epviewer.workspace.truth import Truth


class Comparing:
    def __init__(self, bench: Workbench, playback: Playback, truth: Truth, models: Models) -> None:
        self.panes = [Pane(source) for source in FIRST_SOURCES[:LEAST_PANES]]
        self.judging = Judging()
        self.files: list[Results] = []
        self.stopped = False
        self.jobs = Jobs(bench.post, bench.changed, bench.fail)
        self._bench, self._playback, self._truth, self._models = bench, playback, truth, models
        self._runs, self._picture = playback.runs, playback.runs.picture
        self._contents: dict[int, tuple[object, Content]] = {}

    @property
    def categories(self) -> Sequence[Label]:
        known = (run.categories for run in (self._playback.current, *self._runs.all) if run)
        return next(filter(None, known), None) or [
            Label(category.name, synonyms=category.synonyms)
            for category in shipped_priors().categories
        ]

    @property
    def example(self) -> Example | None:
        return self._truth.example(tuple(self.categories))

    @property
    def wanted(self) -> Bools:
        return np.array([c.name not in self.judging.hidden for c in self.categories])

    @property
    def sources(self) -> list[Source]:
        """All that a pane can show."""
        ours = {self._playback.setup.with_method(method) for method in Method}
        in_use = [pane.source for pane in self.panes]
        others = [
            r for r in self._runs.all if r.branch or r.saved or r.setup not in ours or r in in_use
        ]
        return [Fixed.UNAIDED, *Method, Fixed.LABELS, *others, *self.files]

    @property
    def files_shown(self) -> list[Results]:
        return [file for file in self.files if file in [pane.source for pane in self.panes]]

    @property
    def unfinished(self) -> Run | None:
        """The first run that a pane is waiting for."""
        for pane in self.panes:
            run = self.run_of(pane.source)
            ended = run and (run.finished or (isinstance(pane.source, Run) and run.saved))
            if run and not ended and (pane.step is None or pane.step >= len(run.steps)):
                return run
        return None

    @property
    def disagreements(self) -> list[Difference]:
        first, second = (self.content(number).found for number in self.judging.pair)
        if not (first and second):
            return []
        wanted = self.wanted
        return [d for d in differences(first, second, self.judging.threshold) if wanted[d.category]]

    def described(self, found: Sequence[Difference]) -> list[str]:
        """Each with its scores, and with what the labels say of it."""
        pair, lines = self.judging.pair, []
        contents, tallies = list(map(self.content, pair)), list(map(self.tally, pair))
        for difference in found:
            rows, scores = (difference.before, difference.after), []
            for number, content, row in zip(pair, contents, rows, strict=True):
                known = content.found is not None and row is not None
                score = f"{content.found.scores[row]:.2f}" if content.found and known else "none"
                scores.append(
                    "label" if known and self.panes[number].source is Fixed.LABELS else score
                )
            side, verdict = int(difference.change is not Change.REMOVED), ""
            if tally := tallies[side]:
                verdict = " (a hit)" * bool(tally.hits[rows[side]])
                verdict += " (a false alarm)" * bool(tally.false_alarms[rows[side]])
                verdict = verdict if side else verdict.replace("(", "(was ")
            name = self.categories[difference.category].name
            lines.append(f"{difference.change.capitalize()} {name}: {' → '.join(scores)}{verdict}")
        return lines

    def run_of(self, source: Source) -> Run | None:
        """A method's has the other settings of the run that Pursue shows."""
        source = Method.EP if source is Fixed.UNAIDED else source
        if isinstance(source, Method) and (run := self._playback.current):
            setup = run.setup.with_method(source)
            is_it = run.saved and run.finished and run.setup == setup and not run.branch
            return run if is_it else self._runs.made_with(setup)
        return source if isinstance(source, Run) else None

    def content(self, number: int) -> Content:
        pane, example, categories = self.panes[number], self.example, self.categories
        run = self.run_of(pane.source)
        progress = run and (run, len(run.steps), run.finished, self.stopped)
        key = pane, self._runs.picture, progress, example, self.judging.measure, categories
        if self._contents.get(number, (None,))[0] != key:
            try:
                content = self._found(pane, run, example)
            except UserError as error:
                content = Content(None, str(error))
            if (
                content.found
                and example
                and example.labelled.any()
                and pane.source is not Fixed.LABELS
            ):
                content = replace(
                    content, card=Scorecard(example, content.found, self.judging.measure)
                )
            self._contents[number] = key, content
        return self._contents[number][1]

    def tally(self, number: int) -> Tally | None:
        card = self.content(number).card
        return card.at(self.judging.threshold, self.wanted) if card else None

    def set_sources(self, sources: Sequence[Source], step: int | None = None) -> None:
        self._set([Pane(source, step) for source in sources])

    def set_pane(self, number: int, pane: Pane) -> None:
        self._set([*self.panes[:number], pane, *self.panes[number + 1 :]])

    def set_count(self, count: int) -> None:
        spare = [Pane(s) for s in FIRST_SOURCES if s not in [pane.source for pane in self.panes]]
        self._set([*self.panes, *spare][:count])

    def judge(self, **changes: Any) -> None:
        self.judging = replace(self.judging, **changes)
        self._bench.changed()

    def open_file(self, number: int, path: Path, find_key: Callable[[], Path | None]) -> None:
        """`find_key` is asked for the COCO file that a bare list's ids refer to."""
        bench, worker = self._bench, self._models.worker
        photos = {name: bench.project.file_of(name) for name in bench.library.names}

        def read(key: Path | None) -> None:
            self.jobs.submit(lambda _: worker.call(_read_results, path, key, photos), arrived)
            bench.say(f"Reading {path.name}")

        def arrived(results: Results | None) -> None:
            if results:
                self._add_file(min(number, len(self.panes) - 1), results)
            elif key := find_key():
                read(key)
            else:
                bench.say(f"{path.name} has only ids, so it needs the COCO file that they refer to")

        read(None)

    def forget_files(self) -> None:
        self.jobs.forget()
        self.files = []
        self._drop_lost_sources()

    def stop(self) -> None:
        self.stopped = True
        self._runs.extend(None)

    def resume(self) -> None:
        self._set(self.panes)

    def follow(self) -> None:
        """Call this when the runs have changed."""
        if self._picture is not self._runs.picture:
            self._picture, self.stopped = self._runs.picture, False
        self._drop_lost_sources()
        self._runs.extend(None if self.stopped else self.unfinished)

    def _set(self, panes: list[Pane]) -> None:
        self.panes, self.stopped = panes, False
        self._picture = self._runs.picture
        if max(self.judging.pair) >= len(panes):
            self.judging = replace(self.judging, pair=(0, 1))
        self._bench.changed()

    def _add_file(self, number: int, results: Results) -> None:
        same = [file for file in self.files if file.path == results.path]
        self.files = [*(file for file in self.files if file not in same), results]
        self.panes = [Pane(results) if pane.source in same else pane for pane in self.panes]
        self.set_pane(number, Pane(results))
        words = f"{results.path.name} has {counted(len(results.photos), 'photo')} of this project"
        known = category_numbers(self.categories)
        if strange := [label for label in results.labels if label_key(label) not in known]:
            words += f". Left out, as no category of the model: {first_of(strange)}"
        self._bench.say(words)
        if problems := results.problems:
            self._bench.fail(first_of(problems))

    def _drop_lost_sources(self) -> None:
        there = [*Fixed, *Method, *self._runs.all, *self.files]
        self.panes = [
            p if p.source in there else Pane(FIRST_SOURCES[n]) for n, p in enumerate(self.panes)
        ]

    def _found(self, pane: Pane, run: Run | None, example: Example | None) -> Content:
        picture, categories = self._runs.picture, self.categories
        if not picture:
            return Content(None)
        if isinstance(pane.source, Results):
            return Content(pane.source.of(picture.entry.path, picture.photo.frame, categories))
        if pane.source is Fixed.LABELS:
            if not example:
                return Content(None, "This photo has no labels")
            found, numbers = example.sure
            return Content(Detections(example.frame.to_pixels(found), numbers, np.ones(len(found))))
        waiting = "stopped" if self.stopped else "working"
        if not (run and run.steps):
            return Content(None, waiting.capitalize())
        step = run.steps[-1 if pane.step is None else min(pane.step, len(run.steps) - 1)]
        note = counted(step.questions, "question")
        if not run.finished and (pane.step is None or pane.step > step.number):
            note += " so far" + f", {waiting}" * (not run.saved)
        if run.saved:
            note += f", saved with model {run.saved.model}"
        if pane.source is not Fixed.UNAIDED:
            return Content(translated(step.detections, run.names, categories), note)
        if not step.insight:
            return Content(None, "This run was saved without them; start a new run in Pursue")
        return Content(translated(step.insight.unaided, run.names, categories), note)


def _read_results(path: Path, key: Path | None, photos: dict[str, Path]) -> Results | None:
    from epviewer.formats.results import read_results  # the window starts without pydantic

    return read_results(path, key, photos)
