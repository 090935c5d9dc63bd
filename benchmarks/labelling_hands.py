"""Clicks, keys and drags on a session without a window, each of which is counted."""

import queue
from collections import Counter

import numpy as np

from epviewer.workspace.label import finishing, shape_edits
from epviewer.workspace.label.tools.base import PointerEvent
from epviewer.workspace.session import Session

CANVAS_SIZE = (860, 660)  # pixels that a photo is fitted to, in a window of 1366 x 768
HIT_RADIUS = 7
PATIENCE_SECONDS = 600


class Hands:
    """Works the Label view's tools. `counts` has the number of actions, by what they were for."""

    def __init__(self, model_loader, folder) -> None:
        self._posted = queue.SimpleQueue()
        self.session = Session(model_loader, self._posted.put, lambda: None)
        self.editor = self.session.editor
        self.tools = self.session.tools
        self.counts = Counter()
        self.zoom = 1.0
        self.session.open([folder])
        self.wait()

    @property
    def scale(self) -> float:
        """Pixels of the screen to one of the photo."""
        frame = self.editor.loaded_photo.photo.frame
        return self.zoom * min(CANVAS_SIZE[0] / frame.width, CANVAS_SIZE[1] / frame.height)

    def wait(self) -> None:
        editor = self.editor
        owners = editor, self.tools.segment, self.session.plane_estimator
        while (
            any(owner.jobs.pending for owner in owners)
            or (editor.photo_name and not editor.loaded_photo and not editor.error)
            or not self._posted.empty()
        ):
            self._posted.get(timeout=PATIENCE_SECONDS)()
        if editor.error:
            raise RuntimeError(editor.error)

    def open_photo(self, name: str) -> None:
        """This is free: the key that finishes a photo goes on to the next."""
        self.editor.go_to_photo(name)
        self.wait()
        self.tools.activate(self.tools.check)
        self.zoom = 1.0

    def key(self, purpose: str, command=lambda: None) -> None:
        """One key, one turn of the wheel, or one click on a button."""
        self.counts[purpose] += 1
        command()
        self.wait()

    def click(self, purpose: str, point, **held) -> None:
        self.drag(purpose, [point], **held)

    def right_click(self, purpose: str, point) -> None:
        self.key(purpose, lambda: self.tools.current.right_click(self.pointer_at(point)))

    def drag(self, purpose: str, path, **held) -> None:
        tool = self.tools.current
        events = [self.pointer_at(point, **held) for point in path]
        tool.press(events[0])
        for event in events[1:]:
            tool.move(event)
        self.key(purpose, lambda: tool.release(events[-1]))

    def select(self, shape) -> None:
        if self.editor.selected_ids != {shape.id}:
            self.key("select", lambda: self.editor.select([shape.id]))

    def remove(self, shape) -> None:
        """A draft goes with one click. Any other shape is selected, and deleted."""
        if shape.draft:
            self.key("reject", lambda: shape_edits.reject_draft(self.editor, shape))
        else:
            self.select(shape)
            self.key("delete", lambda: shape_edits.delete_selected(self.editor))

    def relabel(self, shape, label: str) -> None:
        """A draft's name has a button for each label. Any other shape takes a digit."""
        if shape.label != label:
            if not shape.draft:
                self.select(shape)
            self.key("relabel", lambda: shape_edits.relabel(self.editor, [shape], label))

    def finish_photo(self) -> None:
        plan = finishing.plan_finishing(self.editor, accepts_shown=True)
        self.key("accept", lambda: finishing.mark_done(self.editor, plan))

    def pointer_at(self, point, **held) -> PointerEvent:
        return PointerEvent(np.array(point, float), HIT_RADIUS / self.scale, **held)
