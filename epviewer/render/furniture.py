"""The table, its mats and chairs, and the floor. The table's top is at z = 0."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import Camera
from epviewer.geometry.table_shape import TableShape
from epviewer.render.meshes import WHITE, LinearColour, Material, Mesh, loft_rings, slab
from epviewer.render.placement import LIFT, PlacedObject
from epviewer.render.textures import CLOTH_COLOURS, LINEN_COLOUR

FLOOR_Z = -0.75  # metres
SEAT_Z = -0.3  # metres
CHAIR_SPACING = 0.62  # metres along the table's edge
CHAIR_PROBABILITY = 0.8  # that a seat has a chair
LEG_SIDE = 0.06  # metres


def floor(table: TableShape, rng: np.random.Generator) -> Mesh:
    """A floor that extends two to three metres beyond the table."""
    length = table.length + rng.uniform(4, 6)
    width = table.width + rng.uniform(4, 6)
    return slab(Material.FLOOR, polygons.rectangle(length, width), FLOOR_Z - 0.01, FLOOR_Z, WHITE)


def legs(table: TableShape, wood: LinearColour) -> list[Mesh]:
    """The table's four legs."""
    length, width = np.array([table.length, table.width]) * (0.6 if table.round else 1) - 0.18
    return [
        _block((x, y), (LEG_SIDE, LEG_SIDE), FLOOR_Z, -0.02, wood)
        for x, y in polygons.rectangle(length, width)
    ]


def bare_top(table: TableShape, rng: np.random.Generator) -> list[Mesh]:
    """The table's top with no cloth."""
    thickness = rng.uniform(0.025, 0.05)
    return [slab(Material.TOP, table.outline, -thickness, 0, WHITE)]


def clothed_top(table: TableShape, rng: np.random.Generator) -> list[Mesh]:
    """A tablecloth: its level part, and a skirt that hangs in folds."""
    ring = shapely.segmentize(shapely.LinearRing(table.outline), 0.015)
    edge = shapely.get_coordinates(ring)[:-1]
    tangents = np.roll(edge, -2, axis=0) - np.roll(edge, 2, axis=0)
    outwards = tangents[:, ::-1] * [1, -1] / np.linalg.norm(tangents, axis=1, keepdims=True)

    # The folds are the mean of four waves, each of which goes round a whole number of times.
    angles = np.linspace(0, 2 * np.pi, len(edge), endpoint=False)[:, None]
    wave_counts = np.round(len(edge) / rng.uniform(9, 30, 4))
    phases = rng.uniform(0, 7, 4)
    folds = 1 + np.sin(angles * wave_counts + phases).mean(axis=1, keepdims=True)

    drops = rng.uniform(0.16, 0.28) * np.linspace(1, 0, 6)[:, None, None]  # of each ring, hem first
    heights = np.broadcast_to(-drops, (len(drops), len(edge), 1))
    rings = np.concatenate([edge + outwards * folds * drops / 8, heights], axis=-1)
    spread_flat = (edge + outwards * drops).reshape(-1, 2)
    skirt = replace(loft_rings(Material.TOP, rings), texture_coordinates=spread_flat)
    return [slab(Material.TOP, table.outline, -0.002, 0, WHITE), skirt]


def mats(
    table: TableShape, objects: Sequence[PlacedObject], rng: np.random.Generator
) -> list[Mesh]:
    """A place mat under each plate that leaves room for one."""
    colour = rng.choice([*CLOTH_COLOURS, LINEN_COLOUR])
    plates = [placed for placed in objects if placed.category == "plate"]
    free_area: BaseGeometry = shapely.Polygon(table.outline)
    meshes = []
    for plate in plates:
        outline = polygons.rectangle(plate.size + 0.04, plate.size + 0.2)
        _, inwards = table.nearest_edge(plate.x, plate.y)
        mat = slab(Material.MATTE, outline, 0, LIFT / 2, colour)
        mat = mat.transformed(plate.x, plate.y, angle=inwards)
        footprint = shapely.MultiPoint(mat.vertices[:, :2]).convex_hull
        if free_area.contains(footprint):
            free_area = free_area.difference(footprint)
            meshes.append(mat)
    return meshes


def chairs(
    table: TableShape, camera: Camera, wood: LinearColour, rng: np.random.Generator
) -> list[Mesh]:
    """Chairs round the table, but not on the photographer's side."""
    chair = _chair(wood, rng)
    meshes = []
    for seat in seats(table):
        _, inwards = table.nearest_edge(*seat)
        facing = np.array([math.cos(inwards), math.sin(inwards)])
        faces_camera = facing @ np.subtract(camera.position[:2], seat) > 0.1
        if faces_camera and rng.random() < CHAIR_PROBABILITY:
            x, y = seat - facing * rng.uniform(0.04, 0.2)
            angle = inwards + rng.normal(0, 0.08)
            meshes += [part.transformed(x, y, angle=angle) for part in chair]
    return meshes


def _chair(wood: LinearColour, rng: np.random.Generator) -> list[Mesh]:
    """A chair about the origin that faces +x: its cushion, posts, top rail and slats."""
    cushion_colour = rng.choice(CLOTH_COLOURS)
    back_z = rng.uniform(0.14, 0.26)
    parts = [_block((0, 0), (0.42, 0.42), SEAT_Z - 0.04, SEAT_Z, cushion_colour)]
    for x, y in polygons.rectangle(0.38, 0.38):
        post_z = back_z if x < 0 else SEAT_Z - 0.01
        parts.append(_block((x, y), (0.035, 0.035), FLOOR_Z, post_z, wood))
    parts.append(_block((-0.19, 0), (0.022, 0.38), back_z - 0.08, back_z - 0.005, wood))
    for y in np.linspace(-0.19, 0.19, rng.integers(4, 7))[1:-1]:
        parts.append(_block((-0.19, y), (0.014, 0.035), SEAT_Z, back_z - 0.04, wood))
    return parts


def seats(table: TableShape) -> Floats:
    """The points (seats, 2) of the table's edge at which someone could sit."""
    if table.round:
        count = int(np.pi * table.length / CHAIR_SPACING)
        angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
        return np.asarray(table.length / 2 * np.column_stack([np.cos(angles), np.sin(angles)]))
    points = []
    for start, end in zip(table.outline, np.roll(table.outline, -1, axis=0), strict=True):
        count = int(np.linalg.norm(end - start) / CHAIR_SPACING)
        points += [start + (end - start) * (index + 0.5) / count for index in range(count)]
    return np.reshape(points, (-1, 2))


def _block(
    centre: tuple[float, float],
    sides: tuple[float, float],
    low_z: float,
    high_z: float,
    colour: LinearColour,
) -> Mesh:
    outline = polygons.rectangle(*sides) + np.array(centre)
    return slab(Material.MATTE, outline, low_z, high_z, colour)
