"""The pursuit of one photo, and the step that is on show."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime
from uuid import uuid4

from epviewer.pursuit.settings import Method, Rule, Settings
from epviewer.scene.photo import Photo
from epviewer.scene.progress import Report
from epviewer.scene.records import SavedRun
from epviewer.scene.steps import Step
from epviewer.store.runs import decode_steps, encode_steps
from epviewer.workspace.jobs import Jobs, Post
from epviewer.workspace.measuring import Marked
from epviewer.workspace.models import Models, StepSource


class Playback:
    """Steps are worked out one at a time, as they are wanted, and kept for going back.

    Call it from one thread only; `changed` is called on that thread.
    """

    def __init__(self, models: Models, post: Post, changed: Callable[[], None]) -> None:
        self.photo: Photo | None = None
        self.marks: Marked | None = None  # of the photo's stored homography
        self.settings = Settings()
        self.steps: list[Step] = []
        self.names: Sequence[str] = ()
        self.playing = False
        self.error: str | None = None
        self.jobs = Jobs(post, changed, self._failed)
        self._models, self._changed = models, changed
        self._identity = ""
        self._run: Iterator[Step] | None = None
        self._wanted = -1

    @property
    def shown(self) -> list[Step]:
        """The steps up to the one on show."""
        return self.steps[: self._wanted + 1]

    @property
    def can_step(self) -> bool:
        shown = self.shown
        return self.photo is not None and not (shown and shown[-1].is_last)

    @property
    def waiting(self) -> bool:
        """Whether a step that was asked for is still to come."""
        return self.can_step and self._wanted >= len(self.steps)

    @property
    def finished(self) -> bool:
        return bool(self.steps) and self.steps[-1].is_last

    def show(self, photo: Photo | None, marks: Marked | None) -> None:
        """Play the pursuit of a photo, unless it is the one on show already."""
        if (photo, marks) != (self.photo, self.marks):
            self.photo, self.marks = photo, marks
            self._restart()

    def change_settings(self, settings: Settings) -> None:
        if settings != self.settings:
            self.settings = settings
            self._restart()

    def as_saved(self, photo: str) -> SavedRun:
        when, settings = datetime.now(UTC).isoformat(timespec="seconds"), asdict(self.settings)
        steps = encode_steps(self.steps)
        return SavedRun(uuid4().hex, photo, when, self._identity, settings, (*self.names,), steps)

    def replay(self, run: SavedRun) -> None:
        """Show a saved run's last step. No network is needed."""
        steps, saved = decode_steps(run.steps), run.settings
        self.jobs.forget()
        self.settings = Settings(
            Method(saved["method"]),
            saved["questions"],
            saved["seed"],
            saved["rule"] and Rule(saved["rule"]),
        )
        self.steps, self.names, self._identity = steps, run.categories, run.model
        self._run = self.error = None
        self.seek(len(steps))

    def step(self) -> None:
        self.playing = False
        self._want(self._wanted + 1 if self.can_step else self._wanted)

    def back(self) -> None:
        self.seek(len(self.shown) - 2)

    def seek(self, number: int) -> None:
        """Show a step that is already worked out."""
        self.playing = False
        self._want(min(max(number, 0), len(self.steps) - 1))

    def run(self) -> None:
        """Play on, or from the start if the last step is on show."""
        self.playing = self.photo is not None
        self._want(len(self.shown) if self.can_step else 0)

    def stop(self) -> None:
        self.seek(len(self.shown) - 1)

    def tick(self) -> None:
        """Call this at the pace at which a run should be played."""
        if self.playing and not self.waiting:
            self._want(self._wanted + 1)

    def _restart(self) -> None:
        self.jobs.forget()
        self.settings = replace(self.settings, rule=None)  # only a saved run brings one
        self.steps, self._run, self._wanted, self.error = [], None, -1, None
        self.run()

    def _want(self, number: int) -> None:
        self._wanted = number
        if not self.can_step:
            self.playing, self._wanted = False, min(number, len(self.steps) - 1)
        if self.photo and self.waiting and not self.jobs.pending:
            self._work_out_step(self.photo)
        self._changed()

    def _work_out_step(self, photo: Photo) -> None:
        run, settings, marks, known = self._run, self.settings, self.marks, len(self.steps)

        def work(report: Report) -> tuple[StepSource, Iterator[Step], Step]:
            source = self._models.detector(report)
            if run is not None:
                return source, run, next(run)
            report("Looking at the photo", 0, 0)
            fresh = source.steps(photo, settings, marks.known_table() if marks else None)
            for _ in range(known):  # after an error, the seed leads back to the same place
                next(fresh)
            return source, fresh, next(fresh)

        self._run = self.error = None
        self.jobs.submit(work, self._arrived)

    def _arrived(self, result: tuple[StepSource, Iterator[Step], Step]) -> None:
        source, self._run, step = result
        self.names, self._identity = [c.name for c in source.categories], source.identity
        self.steps.append(step)
        self._want(self._wanted)

    def _failed(self, message: str) -> None:
        self.error = message
        self.stop()
