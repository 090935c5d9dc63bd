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
SEAT_Z = -0.3
CHAIR_SPACING = 0.62  # metres along the table's edge


def floor(top: TableShape, rng: np.random.Generator) -> Mesh:
    outline = polygons.rectangle(top.length + rng.uniform(4, 6), top.width + rng.uniform(4, 6))
    return slab(Material.FLOOR, outline, FLOOR_Z - 0.01, FLOOR_Z, WHITE)


def legs(top: TableShape, wood: LinearColour) -> list[Mesh]:
    spread = np.array([top.length, top.width]) * (0.6 if top.round else 1) - 0.18
    return [_block(x, y, 0.06, 0.06, FLOOR_Z, -0.02, wood) for x, y in polygons.rectangle(*spread)]


def bare_top(top: TableShape, rng: np.random.Generator) -> list[Mesh]:
    return [slab(Material.TOP, top.outline, -rng.uniform(0.025, 0.05), 0, WHITE)]


def clothed_top(top: TableShape, rng: np.random.Generator) -> list[Mesh]:
    """The cloth hangs in folds."""
    edge = shapely.get_coordinates(shapely.segmentize(shapely.LinearRing(top.outline), 0.015))[:-1]
    along = np.roll(edge, -2, axis=0) - np.roll(edge, 2, axis=0)
    outwards = along[:, ::-1] * [1, -1] / np.linalg.norm(along, axis=1, keepdims=True)
    turns = np.linspace(0, 2 * np.pi, len(edge), endpoint=False)[:, None]
    waves = np.round(len(edge) / rng.uniform(9, 30, 4))
    folds = 1 + np.sin(turns * waves + rng.uniform(0, 7, 4)).mean(axis=1, keepdims=True)
    drops = rng.uniform(0.16, 0.28) * np.linspace(1, 0, 6)[:, None, None]
    heights = np.broadcast_to(-drops, (len(drops), len(edge), 1))
    skirt = loft_rings(
        Material.TOP, np.concatenate([edge + outwards * folds * drops / 8, heights], -1)
    )
    skirt = replace(skirt, texture_coordinates=(edge + outwards * drops).reshape(-1, 2))
    return [slab(Material.TOP, top.outline, -0.002, 0, WHITE), skirt]


def mats(top: TableShape, pieces: Sequence[PlacedObject], rng: np.random.Generator) -> list[Mesh]:
    """Under those plates that leave room for one."""
    colour = rng.choice([*CLOTH_COLOURS, LINEN_COLOUR])
    laid = []
    free: BaseGeometry = shapely.Polygon(top.outline)
    for plate in (piece for piece in pieces if piece.category == "plate"):
        outline = polygons.rectangle(plate.size + 0.04, plate.size + 0.2)
        mat = slab(Material.MATTE, outline, 0, LIFT / 2, colour)
        mat = mat.transformed(plate.x, plate.y, 0, top.nearest_edge(plate.x, plate.y)[1])
        if free.contains(covered := shapely.MultiPoint(mat.vertices[:, :2]).convex_hull):
            free = free.difference(covered)
            laid.append(mat)
    return laid


def chairs(
    top: TableShape, camera: Camera, wood: LinearColour, rng: np.random.Generator
) -> list[Mesh]:
    """Round the table, but not on the photographer's side."""
    cushion = rng.choice(CLOTH_COLOURS)
    tall = rng.uniform(0.14, 0.26)
    chair = [_block(0, 0, 0.42, 0.42, SEAT_Z - 0.04, SEAT_Z, cushion)]
    for x, y in polygons.rectangle(0.38, 0.38):
        chair.append(_block(x, y, 0.035, 0.035, FLOOR_Z, tall if x < 0 else SEAT_Z - 0.01, wood))
    chair.append(_block(-0.19, 0, 0.022, 0.38, tall - 0.08, tall - 0.005, wood))
    for y in np.linspace(-0.19, 0.19, rng.integers(4, 7))[1:-1]:
        chair.append(_block(-0.19, y, 0.014, 0.035, SEAT_Z, tall - 0.04, wood))
    meshes = []
    for x, y in _seats(top):
        inwards = top.nearest_edge(x, y)[1]
        facing = np.array([math.cos(inwards), math.sin(inwards)])
        if facing @ np.subtract(camera.position[:2], (x, y)) > 0.1 and rng.random() < 0.8:
            x, y = (x, y) - facing * rng.uniform(0.04, 0.2)
            turn = inwards + rng.normal(0, 0.08)
            meshes += [part.transformed(x, y, 0, turn) for part in chair]
    return meshes


def _seats(top: TableShape) -> Floats:
    """Points on the table's edge."""
    if top.round:
        turns = np.linspace(0, 2 * np.pi, int(np.pi * top.length / CHAIR_SPACING), endpoint=False)
        return np.asarray(top.length / 2 * np.column_stack([np.cos(turns), np.sin(turns)]))
    seats = []
    for start, end in zip(top.outline, np.roll(top.outline, -1, axis=0), strict=True):
        count = int(np.linalg.norm(end - start) / CHAIR_SPACING)
        seats += [start + (end - start) * (number + 0.5) / count for number in range(count)]
    return np.reshape(seats, (-1, 2))


def _block(
    x: float, y: float, length: float, width: float, low: float, high: float, colour: LinearColour
) -> Mesh:
    return slab(
        Material.MATTE, polygons.rectangle(length, width) + np.array([x, y]), low, high, colour
    )
