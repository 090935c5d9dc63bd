"""The open photo, its pursuit, and the step that is on show."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from epviewer.pursuit.settings import Settings
from epviewer.scene.errors import UserError
from epviewer.scene.photo import Photo, photos_in, read_photo
from epviewer.scene.progress import Report, silent
from epviewer.scene.steps import Step
from epviewer.workspace.jobs import Jobs, Post


class StepSource(Protocol):
    @property
    def names(self) -> Sequence[str]: ...

    def steps(self, photo: Photo, settings: Settings) -> Iterator[Step]: ...


Loader = Callable[[Report], StepSource]


def detector_loader(model: Path | None, device: str) -> Loader:
    def load(report: Report) -> StepSource:
        report("Loading the networks", 0, 0)
        from epviewer.pursuit.detector import Detector  # torch and numba, on the job's thread

        return Detector(model, device, report)

    return load


@dataclass(frozen=True)
class Activity:
    task: str
    done: float = 0
    total: float = 0  # 0 if unknown


class Playback:
    """Steps are worked out one at a time, as they are wanted, and kept for going back.

    Call it from one thread only; `changed` is called on that thread.
    """

    def __init__(self, load: Loader, post: Post, changed: Callable[[], None]) -> None:
        self.paths: list[Path] = []  # the photos to leaf through
        self.index = 0
        self.photo: Photo | None = None
        self.settings = Settings()
        self.steps: list[Step] = []
        self.playing = False
        self.activity: Activity | None = None  # slow work that is worth a progress bar
        self.error: str | None = None
        self._load, self._changed = load, changed
        self._source: StepSource | None = None
        self._run: Iterator[Step] | None = None
        self._wanted = -1
        self._working = False
        self._jobs = Jobs(post, self._progressed, self._step_failed)
        self._reading = Jobs(post, silent, self._failed)  # never waits behind a download

    @property
    def names(self) -> Sequence[str]:
        return self._source.names if self._source else ()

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

    def open(self, path: Path) -> None:
        """Open a photo or a folder, and play. What is open stays if that fails."""

        def read(_: Report) -> tuple[list[Path], Photo | UserError]:
            if not path.is_dir():
                return [path], read_photo(path)
            if not (paths := photos_in(path)):
                raise UserError(f"{path}: no photos in it")
            return paths, _photo_or_error(paths[0])

        self._reading.forget()
        self._reading.submit(read, lambda found: self._opened(found[0], 0, found[1]))

    def turn_to(self, index: int) -> None:
        """Go to another photo of the folder."""
        paths, self.index, self.photo = self.paths, index, None
        self._reset()
        self._changed()
        self._reading.forget()
        self._reading.submit(
            lambda _: _photo_or_error(paths[index]), lambda got: self._opened(paths, index, got)
        )

    def change_settings(self, settings: Settings) -> None:
        if settings != self.settings:
            self.settings = settings
            if self.photo:
                self._reset()
                self.run()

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

    def close(self) -> None:
        self.playing = False
        self._reading.close()
        self._jobs.close()

    def _opened(self, paths: list[Path], index: int, photo: Photo | UserError) -> None:
        self._reset()
        self.paths, self.index = paths, index
        self.photo = photo if isinstance(photo, Photo) else None
        if self.photo:
            self.run()
        else:
            self._failed(str(photo))

    def _reset(self) -> None:
        self._jobs.forget()
        self.steps, self._run, self._wanted = [], None, -1
        self._working = self.playing = False
        self.activity = self.error = None

    def _want(self, number: int) -> None:
        self._wanted = number
        if not self.can_step:
            self.playing, self._wanted = False, min(number, len(self.steps) - 1)
        if self.photo and self.waiting and not self._working:
            self._work_out_step(self.photo)
        self._changed()

    def _work_out_step(self, photo: Photo) -> None:
        run, settings, known = self._run, self.settings, len(self.steps)

        def work(report: Report) -> tuple[Iterator[Step], Step]:
            if run is not None:
                return run, next(run)
            self._source = self._source or self._load(report)
            report("Looking at the photo", 0, 0)
            fresh = self._source.steps(photo, settings)
            for _ in range(known):  # after an error, the seed leads back to the same place
                next(fresh)
            return fresh, next(fresh)

        self._working, self._run, self.error = True, None, None
        self._jobs.submit(work, self._arrived)

    def _arrived(self, result: tuple[Iterator[Step], Step]) -> None:
        self._run, step = result
        self.steps.append(step)
        self._working, self.activity = False, None
        self._want(self._wanted)

    def _progressed(self, task: str, done: float, total: float) -> None:
        if self._working:
            self.activity = Activity(task, done, total)
            self._changed()

    def _step_failed(self, message: str) -> None:
        self._working, self.activity = False, None
        self._failed(message)

    def _failed(self, message: str) -> None:
        self.error = message
        self.stop()


def _photo_or_error(path: Path) -> Photo | UserError:
    try:
        return read_photo(path)
    except UserError as error:
        return error
