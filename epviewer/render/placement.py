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
# Of a plate's radius. A utensil whose centre is within it lies on the plate.
PLATE_WELL_FRACTION = 0.55
MAX_OVERHANG = 0.04  # metres, of a utensil beyond the plate that it lies on
UTENSIL_TILTS = np.linspace(-0.2, 0.2, 17)  # radians: those that are tried on a plate
FOOD_PROBABILITY = 0.3  # of a plate with no utensil on it


@dataclass(frozen=True)
class TablewareDesign:
    """One kind of object in a category, and the function that builds its meshes in a size."""

    kind: str
    make: Callable[[float, np.random.Generator], list[Mesh]]
    min_size: float  # metres along its longest side
    max_size: float


# By category, in the order in which they are placed.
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
    """An object on the table, in the table's coordinates."""

    category: str
    kind: str  # of its design
    x: float  # metres, like y
    y: float
    angle: float  # radians
    size: float  # metres along its longest side
    meshes: tuple[Mesh, ...]

    @property
    def footprint(self) -> BaseGeometry:
        """Its convex hull as seen from above."""
        return shapely.LineString(stack_vertices(self.meshes)[:, :2]).convex_hull

    def translated(self, x: float, y: float, z: float = 0) -> "PlacedObject":
        """A copy that is moved by these distances in metres."""
        meshes = tuple(mesh.transformed(x, y, z) for mesh in self.meshes)
        return replace(self, x=self.x + x, y=self.y + y, meshes=meshes)


def place_objects(
    nodes: Sequence[SceneNode],
    categories: Sequence[Category],
    table: TableShape,
    rng: np.random.Generator,
) -> list[PlacedObject]:
    """A solid object for each node of a sampled graph that there is room for on the table.

    The graph lets flat objects overlap and hang over the edge, which solid ones cannot.
    """
    free_area: BaseGeometry = shapely.Polygon(table.outline).buffer(-CLEARANCE)
    objects: list[PlacedObject] = []
    bare_plates: list[PlacedObject] = []
    order = list(DESIGNS)
    for node in sorted(nodes, key=lambda node: order.index(categories[node.category].name)):
        candidate = _build_object(node, categories[node.category], table, rng)
        plate = _plate_under(candidate, bare_plates) if candidate.category == "utensil" else None
        if plate:
            placed = _place_on_plate(candidate, plate, free_area)
        else:
            placed = shift_to_fit(candidate, free_area)
        if placed is None:
            continue
        objects.append(placed)
        free_area = free_area.difference(placed.footprint.buffer(CLEARANCE, quad_segs=2))
        if plate:
            bare_plates.remove(plate)
        if placed.category == "plate":
            bare_plates.append(placed)
    served = [plate for plate in bare_plates if rng.random() < FOOD_PROBABILITY]
    return [with_food(placed, rng) if placed in served else placed for placed in objects]


def _build_object(
    node: SceneNode, category: Category, table: TableShape, rng: np.random.Generator
) -> PlacedObject:
    """An object at the node, of a design that comes in the node's size, or else in the nearest."""
    designs = DESIGNS[category.name]
    min_size = min(design.min_size for design in designs)
    max_size = max(design.max_size for design in designs)
    size = node.size * max(category.length, category.height)
    size = min(max(size, min_size), max_size)
    suitable = [design for design in designs if design.min_size <= size <= design.max_size]
    design = suitable[rng.integers(len(suitable))]

    # The graph gives a utensil a line, not a direction. Its handle goes towards the diner.
    angle = node.angle
    _, inwards = table.nearest_edge(node.x, node.y)
    if not category.upright and math.cos(angle - inwards) < 0:
        angle += math.pi
    angle %= math.tau
    meshes = design.make(size, rng)
    return PlacedObject(
        category=category.name,
        kind=design.kind,
        x=node.x,
        y=node.y,
        angle=angle,
        size=size,
        meshes=tuple(mesh.transformed(node.x, node.y, LIFT, angle) for mesh in meshes),
    )


def _plate_under(utensil: PlacedObject, plates: Sequence[PlacedObject]) -> PlacedObject | None:
    for plate in plates:
        distance = math.hypot(plate.x - utensil.x, plate.y - utensil.y)
        if distance < PLATE_WELL_FRACTION * plate.size / 2:
            return plate
    return None


def _place_on_plate(
    utensil: PlacedObject, plate: PlacedObject, free_area: BaseGeometry
) -> PlacedObject | None:
    """The utensil as it rests on the plate, or None if there is no room for it."""
    area = shapely.union(free_area, plate.footprint.buffer(2 * CLEARANCE))
    shifted = shift_to_fit(utensil, area.intersection(plate.footprint.buffer(MAX_OVERHANG)))
    return _rest_on_plate(shifted, plate) if shifted else None


def shift_to_fit(candidate: PlacedObject, area: BaseGeometry) -> PlacedObject | None:
    """The object moved into an area by as little as will do, or None if it does not fit."""
    # The shifts lie on a sunflower's spiral, which fills a disc evenly from its centre.
    steps = np.arange(SHIFT_TRIES)
    spiral = MAX_SHIFT * np.sqrt(steps / SHIFT_TRIES) * np.exp(1j * steps * np.pi * (3 - 5**0.5))
    shifts = np.column_stack([spiral.real, spiral.imag])
    shapely.prepare(area)
    outline = shapely.get_coordinates(candidate.footprint)
    fits = shapely.contains(area, shapely.polygons(outline + shifts[:, None]))
    if not fits.any():
        return None
    x, y = shifts[fits.argmax()].tolist()
    return candidate.translated(x, y)


def _rest_on_plate(utensil: PlacedObject, plate: PlacedObject) -> PlacedObject:
    """The utensil raised onto the plate, at the tilt that lets it lie lowest."""

    def radii(points: Floats) -> Floats:
        return np.asarray(np.hypot(points[:, 0] - plate.x, points[:, 1] - plate.y))

    # The height of the plate's upper face at each distance from its centre.
    plate_points = stack_vertices(plate.meshes)
    ring_radii, ring_of_point = np.unique(radii(plate_points).round(5), return_inverse=True)
    ring_heights = np.zeros(len(ring_radii))
    np.maximum.at(ring_heights, ring_of_point, plate_points[:, 2])
    ring_heights = np.maximum.accumulate(ring_heights)

    centred = [
        mesh.transformed(-utensil.x, -utensil.y).transformed(0, 0, angle=-utensil.angle)
        for mesh in utensil.meshes
    ]
    poses = []
    for tilt in UTENSIL_TILTS.tolist():
        meshes = tuple(
            mesh.transformed(utensil.x, utensil.y, angle=utensil.angle, tilt=tilt)
            for mesh in centred
        )
        points = stack_vertices(meshes)
        heights_beneath = np.interp(radii(points), ring_radii, ring_heights, right=LIFT)
        lift = float((heights_beneath - points[:, 2]).max())
        poses.append((lift, meshes))
    lift, meshes = min(poses, key=lambda pose: pose[0])
    return replace(utensil, meshes=meshes).translated(0, 0, lift)


def with_food(plate: PlacedObject, rng: np.random.Generator) -> PlacedObject:
    """The plate with a few pieces of food in its well."""
    food = crockery.food(0.3 * plate.size, rng)
    on_plate = [mesh.transformed(plate.x, plate.y, crockery.WELL_HEIGHT) for mesh in food]
    return replace(plate, meshes=(*plate.meshes, *on_plate))
