"""Opening a photo's pursuit at one step and one object, as a click in another view asks."""

from dataclasses import dataclass

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.records.detections import Detections
from epviewer.workspace.project.editor import ProjectEditor
from epviewer.workspace.pursue.picking import match_identity
from epviewer.workspace.pursue.playback import Playback
from epviewer.workspace.pursue.runs import PursuitRun, RunSetup


@dataclass(frozen=True, eq=False, kw_only=True)
class ObjectRequest:
    """What to show. The run is made without the photo's stored homography, as in an evaluation."""

    photo: str  # its path in the project
    setup: RunSetup
    step: int  # a run that ends earlier is shown at its end
    box: Floats  # in the photo's pixels
    category: int | None  # None to zoom to the box, and select nothing


class PendingReveal:
    """A request while it waits for its photo to load, and then for its step to be worked out."""

    def __init__(self, request: ObjectRequest, editor: ProjectEditor, playback: Playback) -> None:
        self.request = request
        self._editor = editor
        self._playback = playback
        self._run: PursuitRun | None = None

    @property
    def is_abandoned(self) -> bool:
        """Whether the user has turned to another photo or run, or the run has failed."""
        if self._editor.photo_name != self.request.photo:
            return True
        runs = self._playback.runs
        return self._run is not None and (runs.current is not self._run or runs.error is not None)

    def advance(self) -> bool:
        """Do what can be done now, and return whether the step is on show."""
        runs = self._playback.runs
        if not (runs.loaded_photo and runs.loaded_photo.entry.path == self.request.photo):
            return False
        if self._run is None:
            self._run = runs.get_or_create(self.request.setup, uses_stored_plane=False)
            self._playback.show_evaluated_run(self._run, self.request.step)
        return not self._playback.is_waiting

    def find_identity(self) -> int | None:
        """The object in the requested box: at the shown step, or else the latest that had one."""
        if self.request.category is None:
            return None
        wanted = Detections(
            boxes=np.array([self.request.box], float),
            categories=np.array([self.request.category]),
            scores=np.ones(1),
        )
        for step in reversed(self._playback.shown_steps):
            identity = match_identity(wanted, step.detections)
            if identity is not None:
                return identity
        return None
