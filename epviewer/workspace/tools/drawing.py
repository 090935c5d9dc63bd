"""The tools that draw. Every point goes into the project at once, as the photo's sketch."""

import numpy as np

from epviewer.geometry import boxes, polygons
from epviewer.geometry.arrays import Floats
from epviewer.scene.labels import Kind, Shape, as_points
from epviewer.scene.records import Sketch
from epviewer.store.edits import Change, added, removed
from epviewer.workspace.bench import Workbench
from epviewer.workspace.shape_edits import placed
from epviewer.workspace.tools.base import Pointer, Tool

# A quick hand moves on before the button is up, which is still a click.
FREEHAND_REACHES, FREEHAND_SECONDS = 6.0, 0.3
SAME_POINT = 0.45  # reaches
SMOOTHING = 0.2  # reaches by which a freehand line may be straightened


class Draw(Tool):
    kind: Kind

    def __init__(self, bench: Workbench) -> None:
        super().__init__(bench)
        self.trail: list[Floats] = []  # of a freehand stroke
        self._clicked: Pointer | None = None
        self._dropped: tuple[Floats, object] | None = None

    @property
    def points(self) -> Floats:
        sketch = self.bench.sheet.sketch
        return np.reshape(sketch.points if sketch else (), (-1, 2))

    def double_click(self, pointer: Pointer) -> None:
        """Two quick clicks in different places are two points."""
        if not (self._clicked and pointer.distance(self._clicked.at) <= SAME_POINT):
            self.press(pointer)
        elif len(self.points) > 1:
            self.finish()

    def press(self, pointer: Pointer) -> None:
        super().press(pointer)
        self._clicked = pointer

    def drop(self, start: Pointer, pointer: Pointer) -> None:
        self.click(start)

    def right_click(self, pointer: Pointer) -> bool:
        return len(self.points) > 0 and self.take_back()

    def finish(self) -> None:
        if len(self.points):
            self.complete(self.points)

    def cancel(self) -> bool:
        busy = super().cancel()
        if len(points := self.points):
            self._dropped = points, self._moment()
            self.sketch(points[:0])
        return busy or len(points) > 0

    def take_back(self) -> bool:
        """A point or, straight after Esc, the dropping of them all."""
        points, dropped, self._dropped = self.points, self._dropped, None
        if not len(points) and dropped and dropped[1] == self._moment():
            self.sketch(dropped[0])
            return True
        self.sketch(points[:-1])
        return len(points) > 0

    def _moment(self) -> object:
        return self.bench.name, self.bench.ledger and self.bench.ledger.done[-1:]

    def reset(self) -> None:
        super().reset()
        self.trail = []

    def sketch(self, points: Floats) -> None:
        bench, after = self.bench, None
        if len(points) and bench.label is None:
            bench.say("Add a label first")
            return
        if len(points):
            after = Sketch(bench.name or "", self.kind, bench.label or "", as_points(points))
        bench.commit("Draw", [Change(bench.sheet.sketch, after)])

    def complete(self, points: Floats) -> bool:
        bench = self.bench
        shape = Shape(bench.label or "", self.kind, (as_points(points),))
        try:
            shape.check()
            if boxes.sides(shape.box).min() < 0.5:
                raise ValueError(f"the {self.kind} has no area")
            if bench.label is None:
                raise ValueError("add a label first")
        except ValueError as error:
            bench.say(str(error).capitalize())
            return False
        gone = removed(filter(None, [bench.sheet.sketch]))
        add_drawn(bench, shape, gone)
        if self.kind is Kind.POLYGON and polygons.crosses_itself(points):
            bench.say("The outline crosses itself")
        return True


class Polygon(Draw):
    kind = Kind.POLYGON
    hint = "Click, or drag to draw freehand. Enter or a double click closes; Ctrl+Z takes one back"

    def click(self, pointer: Pointer) -> None:
        points, point = self.points, self.inside(pointer.at)
        if len(points) >= 3 and self._closes(points, pointer):
            self.complete(points)
        elif not len(points) or (points[-1] != point).any():
            self.sketch(np.vstack([points, point]))

    def drag(self, start: Pointer, pointer: Pointer) -> None:
        self.trail = [*(self.trail or [self.inside(start.at)]), self.inside(pointer.at)]

    def drop(self, start: Pointer, pointer: Pointer) -> None:
        length = np.linalg.norm(np.diff(self.trail, axis=0), axis=1).sum() / pointer.reach
        slow = pointer.seconds - start.seconds > FREEHAND_SECONDS
        if length < (1.5 if slow else FREEHAND_REACHES):
            self.click(start)
            return
        stroke = polygons.simplified(np.array(self.trail), SMOOTHING * pointer.reach)
        points = np.vstack([self.points, stroke])
        if len(points) > 3 and pointer.distance(points[0]) <= 2:
            self.complete(points[:-1])
        else:
            self.sketch(points)

    def _closes(self, points: Floats, pointer: Pointer) -> bool:
        """On a small shape, a click must be nearer to the first vertex than the vertices are."""
        spacing = np.linalg.norm(np.diff(points, axis=0), axis=1).min() / pointer.reach
        return bool(pointer.distance(points[0]) <= np.clip(spacing / 2, SAME_POINT, 1))


class Box(Draw):
    kind = Kind.BOX
    hint = "Drag a box, or click two opposite corners"

    def click(self, pointer: Pointer) -> None:
        points = np.vstack([self.points, self.inside(pointer.at)])
        self.sketch(points) if len(points) == 1 else self.complete(np.sort(points, axis=0))

    def drag(self, start: Pointer, pointer: Pointer) -> None:
        if not len(self.points):
            self.band = self.inside(np.array([start.at, pointer.at]))

    def drop(self, start: Pointer, pointer: Pointer) -> None:
        self.click(start) if self.band is None else self.complete(np.sort(self.band, axis=0))


class Oval(Draw):
    kind = Kind.ELLIPSE
    hint = "Click five points of the rim, spread as widely as you can"

    def click(self, pointer: Pointer) -> None:
        points = np.vstack([self.points, pointer.at])
        self.sketch(points) if len(points) < 5 else self.complete(points)


def add_drawn(bench: Workbench, shape: Shape, also: tuple[Change, ...] = ()) -> Shape:
    """A new shape takes the place of the draft that is being fixed, if there is one."""
    fixed = [draft for draft in bench.selected if draft.draft]
    (shape,) = placed([shape], bench.name or "")
    title = f"{'Fix' if fixed else 'Draw'} a {shape.label}"
    bench.commit(title, [*added([shape]), *removed(fixed), *also])
    return shape
