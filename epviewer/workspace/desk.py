"""Everything that one window has open, and how its parts keep in step."""

from collections.abc import Callable, Sequence
from enum import Enum
from pathlib import Path

from epviewer.priors.tabletop import Tabletop
from epviewer.scene.records import SavedRun
from epviewer.store.edits import added
from epviewer.workspace import label_edits
from epviewer.workspace.bench import Workbench
from epviewer.workspace.jobs import Activity, Jobs, Post
from epviewer.workspace.measuring import Measuring, marked_for_pursuit
from epviewer.workspace.models import Models
from epviewer.workspace.opening import is_photo
from epviewer.workspace.playback import Playback
from epviewer.workspace.suggesting import Suggesting
from epviewer.workspace.tools.toolbox import Toolbox


class View(Enum):
    WELCOME = "Welcome"
    LABEL = "Label"
    PURSUE = "Pursue"


class Desk:
    def __init__(self, models: Models, post: Post, changed: Callable[[], None]) -> None:
        self.view = View.WELCOME
        self._changed = changed
        self.bench: Workbench = Workbench(post, self._follow)
        self.tools = Toolbox(self.bench, models)
        self.measuring = Measuring(self.bench)
        self.suggesting = Suggesting(self.bench, self.tools, models)
        self.playback = Playback(models, post, changed)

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

    @property
    def saved_runs(self) -> list[SavedRun]:
        runs = self.bench.project.records(SavedRun, photo=self.bench.name)
        return sorted(runs, key=lambda run: run.created, reverse=True)

    def open(self, paths: Sequence[Path]) -> None:
        """A photo opens in Pursue, unless the user is labelling. A project or folder, in Label."""
        if self.bench.open(paths):
            for jobs in (self.tools.segment.jobs, self.suggesting.jobs):
                jobs.forget()  # their results belong to the project before
            pursues = len(paths) == 1 and is_photo(paths[0]) and self.view is not View.LABEL
            self.show(View.PURSUE if pursues else View.LABEL)

    def show(self, view: View) -> None:
        self.view = view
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
        self.bench.commit("Save the run", added([self.playback.as_saved(self.bench.name or "")]))
        self.bench.say("The run is saved in the project")

    def close(self) -> None:
        for jobs in self._jobs:
            jobs.close()
        self.bench.close()

    @property
    def _jobs(self) -> list[Jobs]:
        parts = self.bench, self.playback, self.suggesting, self.tools.segment, self.measuring
        return [part.jobs for part in parts]

    def _follow(self) -> None:
        bench = self.bench
        for part in (self.tools, self.measuring, self.suggesting):
            part.follow()
        photo = bench.picture.photo if bench.picture else None
        if self.view is View.PURSUE:
            self.playback.show(photo, marked_for_pursuit(bench))
        elif self.playback.photo not in (None, photo):
            self.playback.show(None, None)
        self._changed()
