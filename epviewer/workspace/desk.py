"""Everything that one window has open, and how its parts keep in step."""

from collections.abc import Callable, Sequence
from enum import Enum
from pathlib import Path

from epviewer.priors.tabletop import Tabletop
from epviewer.pursuit.settings import Recipe
from epviewer.workspace import label_edits
from epviewer.workspace.archive import Archive
from epviewer.workspace.bench import Workbench
from epviewer.workspace.comparing import Comparing
from epviewer.workspace.demo import own_demo
from epviewer.workspace.evaluating import Evaluating
from epviewer.workspace.inspection import Inspection
from epviewer.workspace.jobs import Activity, Jobs, Post
from epviewer.workspace.measuring import Measuring, marked_for_pursuit
from epviewer.workspace.modelling import Modelling
from epviewer.workspace.models import Models
from epviewer.workspace.opening import is_photo
from epviewer.workspace.playback import Playback
from epviewer.workspace.runs import Runs
from epviewer.workspace.suggesting import Suggesting
from epviewer.workspace.tools.toolbox import Toolbox
from epviewer.workspace.transfers import Transfers
from epviewer.workspace.truth import Truth


class View(Enum):
    WELCOME = "Welcome"
    LABEL = "Label"
    PURSUE = "Pursue"
    COMPARE = "Compare"
    EVALUATE = "Evaluate"
    MODEL = "Model"


PURSUING = View.PURSUE, View.COMPARE


class Desk:
    def __init__(self, models: Models, post: Post, changed: Callable[[], None]) -> None:
        self.view = View.WELCOME
        self._models, self._changed = models, changed
        self.bench: Workbench = Workbench(post, self._follow)
        self.tools = Toolbox(self.bench, models)
        self.measuring = Measuring(self.bench)
        self.suggesting = Suggesting(self.bench, self.tools, models)
        self.archive = Archive(self.bench)
        self.runs: Runs = Runs(models, post, self._follow, self._halt, self.archive.save)
        self.playback = Playback(self.runs, self.archive, models, self._follow)
        self.truth = Truth(self.bench)
        self.inspection = Inspection(self.bench, self.playback, self.truth, changed)
        self.comparing = Comparing(self.bench, self.playback, self.truth, models)
        self.evaluating = Evaluating(self.bench, models)
        self.modelling = Modelling(
            self.bench, models, self._use_model, lambda: self.view is View.MODEL
        )
        self.transfers = Transfers(self.bench)
        self.exports = Jobs(post, changed, self.bench.fail)

    @property
    def activity(self) -> Activity | None:
        return next(filter(None, (jobs.activity for jobs in self._jobs)), None)

    @property
    def live_top(self) -> Tabletop | None:
        """The table, following a corner that is being dragged."""
        top, corners = self.measuring.top, self.tools.corners
        if not top or corners.unsaved is None:
            return top
        return None if corners.fault or len(corners.unsaved) < 4 else top.through(corners.unsaved)

    def open(self, paths: Sequence[Path]) -> None:
        """A photo opens in Pursue, unless the user is labelling. A project or folder, in Label."""
        if self._open(paths):
            pursues = len(paths) == 1 and is_photo(paths[0]) and self.view is not View.LABEL
            self.show(View.PURSUE if pursues else View.LABEL)

    def open_demo(self) -> None:
        """In Pursue, where its saved runs need no model."""
        with self.bench.guarded():
            if self._open([own_demo()]):
                self.show(View.PURSUE)

    def show(self, view: View) -> None:
        self.view = view
        if view is View.MODEL:
            self.modelling.look(self.playback.setup)
        if view is View.COMPARE:
            self.comparing.resume()
        if view is not View.PURSUE:
            self.playback.stop()
        self._follow()

    def set_done(self, done: bool) -> bool:
        """Returns whether it could. What is still open would otherwise count as background."""
        self.tools.current.finish()
        working = self.suggesting.jobs.pending or self.tools.segment.prompts
        if done and (working or self.suggesting.drafts or self.bench.sheet.sketch):
            self.bench.say("Not done yet: there are drafts, or a shape is unfinished")
            return False
        label_edits.set_done(self.bench, done)
        return True

    def finish_photo(self) -> None:
        name = self.bench.name
        if self.set_done(True):
            self.bench.turn(1)
            self.bench.say(f"{name} is done")

    def save_run(self) -> None:
        if self.playback.current and self.runs.picture:
            self.archive.save(self.playback.current, self.runs.picture)

    def delete_run(self) -> None:
        if self.playback.current:
            self.archive.delete(self.playback.current)

    def compare_with_original(self) -> None:
        if branch := self.playback.current:
            # One that was put by is compared at that step, so that only the user's part differs.
            step = None if branch.finished or self.playback.playing else len(branch.steps) - 1
            self.comparing.set_sources(
                [branch.parent or branch.setup.settings.method, branch], step
            )
            self.show(View.COMPARE)

    def look_into(self, name: str, view: View) -> None:
        self.bench.go_to(name)
        self.show(view)

    def close(self) -> None:
        self.exports.finish()
        self.transfers.cancel()
        for jobs in self._jobs:
            jobs.cancel()
        self._models.close()  # which frees the threads that wait for it
        for jobs in self._jobs:
            jobs.close()
        self.bench.close()

    @property
    def _jobs(self) -> list[Jobs]:
        labelling = self.bench, self.suggesting, self.tools.segment, self.measuring
        pursuing = self.archive, self.runs, self.comparing, self.evaluating, self.modelling
        return [
            self.exports,
            self.transfers.jobs,
            self.modelling.training,
            *(part.jobs for part in (*labelling, *pursuing)),
        ]

    def _open(self, paths: Sequence[Path]) -> bool:
        if not self.bench.open(paths):
            return False
        self.playback.forget()
        self.comparing.forget_files()
        self.evaluating.forget()
        self.modelling.forget()
        for jobs in (self.tools.segment.jobs, self.suggesting.jobs):
            jobs.forget()  # their results belong to the project before
        return True

    def _follow(self) -> None:
        bench = self.bench
        for part in (self.tools, self.measuring, self.suggesting):
            part.follow()
        if self.view in PURSUING:
            self.playback.show(bench.picture, marked_for_pursuit(bench), self.view is View.PURSUE)
        elif self.runs.picture is bench.picture:
            self.playback.show(bench.picture, self.runs.marks, False)
        else:
            self.playback.show(None, None, False)
        if self.view is View.PURSUE:
            self.playback.follow()
        elif self.view is View.COMPARE:
            self.comparing.follow()
        elif self.view is View.MODEL:
            setup = self.playback.setup
            if self.modelling.looked_with != (setup.recipe, setup.settings.seed):
                self.modelling.look(setup)
        self._changed()

    def _use_model(self, recipe: Recipe) -> None:
        setup = self.playback.setup.with_recipe(recipe)
        self.evaluating.forget()
        self.playback.forget()
        self.playback.start(setup)
        self.show(self.view)

    def _halt(self) -> None:
        self.comparing.stop()
        self.playback.stop()
