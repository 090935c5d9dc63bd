"""From a sample of the attributed graph to real objects that stand clear of one another."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from epviewer.geometry.arrays import Floats
from epviewer.geometry.table_shape import TableShape
from epviewer.priors.graph import SceneNode
from epviewer.records.labels import Category
from epviewer.render import crockery, cutlery, glassware
from epviewer.render.meshes import Mesh, stack_vertices

CLEARANCE = 0.004  # metres between objects
LIFT = 0.0006  # metres, which leaves room for a mat
MAX_SHIFT = 0.14  # metres that an object is moved to make it fit; beyond that it is left out
SHIFT_TRIES = 240
PLATE_WELL_SHARE = (
    0.55  # of a plate's radius: a utensil whose centre is within it lies on the plate
)
FOOD_SHARE = 0.3


@dataclass(frozen=True)
class TablewareDesign:
    kind: str
    make: Callable[[float, np.random.Generator], list[Mesh]]
    min_size: float  # metres along its longest side
    max_size: float


DESIGNS = {
    "plate": (
        TablewareDesign("rimmed plate", crockery.plate, 0.15, 0.32),
        TablewareDesign("coupe plate", crockery.coupe, 0.15, 0.28),
    ),
    "bottle": (
        TablewareDesign("wine bottle", glassware.wine_bottle, 0.23, 0.33),
        TablewareDesign("beer bottle", glassware.beer_bottle, 0.18, 0.25),
        TablewareDesign("water bottle", glassware.water_bottle, 0.17, 0.3),
    ),
    "glass": (
        TablewareDesign("cup", crockery.cup, 0.06, 0.08),
        TablewareDesign("mug", crockery.mug, 0.08, 0.11),
        TablewareDesign("tumbler", glassware.tumbler, 0.08, 0.15),
        TablewareDesign("goblet", glassware.goblet, 0.115, 0.16),
        TablewareDesign("wine glass", glassware.wine_glass, 0.135, 0.22),
        TablewareDesign("flute", glassware.flute, 0.17, 0.23),
    ),
    "utensil": (
        TablewareDesign("fork", cutlery.fork, 0.14, 0.21),
        TablewareDesign("knife", cutlery.knife, 0.16, 0.24),
        TablewareDesign("spoon", cutlery.spoon, 0.12, 0.21),
    ),
}


@dataclass(frozen=True, eq=False)
class PlacedObject:
    """An object in the table's frame."""

    category: str
    kind: str
    x: float
    y: float
    angle: float
    size: float  # metres along its longest side
    meshes: tuple[Mesh, ...]

    @property
    def footprint(self) -> BaseGeometry:
        return shapely.LineString(stack_vertices(self.meshes)[:, :2]).convex_hull

    def translated(self, x: float, y: float, z: float = 0) -> "PlacedObject":
        meshes = tuple(mesh.transformed(x, y, z) for mesh in self.meshes)
        return replace(self, x=self.x + x, y=self.y + y, meshes=meshes)


def place_objects(
    nodes: Sequence[SceneNode],
    categories: Sequence[Category],
    top: TableShape,
    rng: np.random.Generator,
) -> list[PlacedObject]:
    """The graph lets flat objects overlap and hang over the edge, which solid ones cannot."""
    free: BaseGeometry = shapely.Polygon(top.outline).buffer(-CLEARANCE)
    pieces = list[PlacedObject]()
    bare_plates = list[PlacedObject]()
    order = list(DESIGNS)
    for node in sorted(nodes, key=lambda node: order.index(categories[node.category].name)):
        piece = _piece(node, categories[node.category], top, rng)
        under = [
            p
            for p in bare_plates
            if math.hypot(p.x - node.x, p.y - node.y) < PLATE_WELL_SHARE * p.size / 2
        ]
        if piece.category == "utensil" and under:
            plate = under[0]
            room = shapely.union(free, plate.footprint.buffer(2 * CLEARANCE))
            fitted = _fitted(piece, room.intersection(plate.footprint.buffer(0.04)))
            if fitted:
                fitted = _resting_on(fitted, plate)
                bare_plates.remove(plate)
        else:
            fitted = _fitted(piece, free)
        if fitted:
            pieces.append(fitted)
            free = free.difference(fitted.footprint.buffer(CLEARANCE, quad_segs=2))
            bare_plates += [fitted] * (fitted.category == "plate")
    served = [plate for plate in bare_plates if rng.random() < FOOD_SHARE]
    return [_with_food(piece, rng) if piece in served else piece for piece in pieces]


def _piece(
    node: SceneNode, category: Category, top: TableShape, rng: np.random.Generator
) -> PlacedObject:
    """Of a design that is made in the node's size, or else in the nearest."""
    designs = DESIGNS[category.name]
    size = node.size * max(category.length, category.height)
    size = min(max(size, min(d.min_size for d in designs)), max(d.max_size for d in designs))
    fitting = [design for design in designs if design.min_size <= size <= design.max_size]
    design = fitting[rng.integers(len(fitting))]
    # The graph gives a utensil a line, not a direction. Its handle goes towards the diner.
    outwards = math.cos(node.angle - top.nearest_edge(node.x, node.y)[1]) < 0
    angle = (node.angle + math.pi * (outwards and not category.upright)) % math.tau
    meshes = tuple(mesh.transformed(node.x, node.y, LIFT, angle) for mesh in design.make(size, rng))
    return PlacedObject(category.name, design.kind, node.x, node.y, angle, size, meshes)


def _fitted(piece: PlacedObject, room: BaseGeometry) -> PlacedObject | None:
    """Moved as little as will do, along a sunflower's spiral."""
    steps = np.arange(SHIFT_TRIES)
    spiral = MAX_SHIFT * np.sqrt(steps / SHIFT_TRIES) * np.exp(1j * steps * np.pi * (3 - 5**0.5))
    shifts = np.column_stack([spiral.real, spiral.imag])
    shapely.prepare(room)
    outline = shapely.get_coordinates(piece.footprint)
    fits = shapely.contains(room, shapely.polygons(outline + shifts[:, None]))
    return piece.translated(*shifts[fits.argmax()].tolist()) if fits.any() else None


def _resting_on(piece: PlacedObject, plate: PlacedObject) -> PlacedObject:
    """At the tilt that lets it lie lowest."""

    def radii(points: Floats) -> Floats:
        return np.asarray(np.hypot(points[:, 0] - plate.x, points[:, 1] - plate.y))

    dish = stack_vertices(plate.meshes)
    rings, which = np.unique(radii(dish).round(5), return_inverse=True)
    heights = np.zeros(len(rings))
    np.maximum.at(heights, which, dish[:, 2])
    heights = np.maximum.accumulate(heights)
    centred = [
        mesh.transformed(-piece.x, -piece.y).transformed(0, 0, 0, -piece.angle)
        for mesh in piece.meshes
    ]
    poses = []
    for tilt in np.linspace(-0.2, 0.2, 17).tolist():
        meshes = tuple(mesh.transformed(piece.x, piece.y, 0, piece.angle, tilt) for mesh in centred)
        points = stack_vertices(meshes)
        lift = (np.interp(radii(points), rings, heights, right=LIFT) - points[:, 2]).max()
        poses.append((float(lift), meshes))
    lift, meshes = min(poses, key=lambda pose: pose[0])
    return replace(piece, meshes=meshes).translated(0, 0, lift)


def _with_food(plate: PlacedObject, rng: np.random.Generator) -> PlacedObject:
    served = (m.transformed(plate.x, plate.y, 0.006) for m in crockery.food(0.3 * plate.size, rng))
    return replace(plate, meshes=(*plate.meshes, *served))
