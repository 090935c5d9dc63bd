"""Triangle meshes with a colour at each vertex, and the few ways in which they are made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

import numpy as np

from epviewer.geometry.arrays import Floats, Ints

LinearColour = Sequence[float] | Floats  # linear RGB
LATHE_SEGMENTS = 56  # round a lathe: the rim of a plate is then within 0.25 mm of its circle
WHITE = 1.0, 1.0, 1.0


class Material(StrEnum):
    GLAZE = "glaze"  # porcelain, and whatever else is opaque and glossy
    GLASS = "glass"
    STEEL = "steel"
    MATTE = "matte"
    TOP = "top"  # the table's wood or cloth. This and the floor have a texture, not colours.
    FLOOR = "floor"


@dataclass(frozen=True, eq=False)
class Mesh:
    material: Material
    vertices: Floats  # metres
    faces: Ints  # anticlockwise from outside
    colours: Floats
    texture_coordinates: Floats  # metres: where each vertex lies on its texture

    @property
    def normals(self) -> Floats:
        """Weighted by area, so that a flat face stays flat up to its bevel."""
        a, b, c = self.vertices[self.faces].transpose(1, 0, 2)
        crossed = np.cross(b - a, c - a).repeat(3, axis=0)
        corners = self.faces.ravel()
        sums = np.column_stack([np.bincount(corners, w, len(self.vertices)) for w in crossed.T])
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        return np.where(lengths > 0, sums / np.maximum(lengths, 1e-300), [0, 0, 1])

    def transformed(
        self, x: float, y: float, z: float = 0, angle: float = 0, tilt: float = 0
    ) -> Self:
        """Its x axis is raised by `tilt`, and then turned by `angle`."""
        (cos, level) = np.cos([angle, tilt])
        (sin, rise) = np.sin([angle, tilt])
        turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        turn = turn @ [[level, 0, -rise], [0, 1, 0], [rise, 0, level]]
        return replace(self, vertices=self.vertices @ turn.T + [x, y, z])


def stack_vertices(meshes: Sequence[Mesh]) -> Floats:
    return np.vstack([mesh.vertices for mesh in meshes])


def merge_meshes(meshes: Sequence[Mesh]) -> Mesh:
    """It has the first one's material."""
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])])
    return Mesh(
        meshes[0].material,
        stack_vertices(meshes),
        np.vstack([mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)]),
        np.vstack([mesh.colours for mesh in meshes]),
        np.vstack([mesh.texture_coordinates for mesh in meshes]),
    )


def loft_rings(material: Material, rings: Floats, colours: LinearColour = WHITE) -> Mesh:
    """Over closed rings (rings, points, 3), which turn anticlockwise seen from the later ones."""
    here = np.arange(rings[..., 0].size).reshape(rings.shape[:2])
    beside = np.roll(here, -1, axis=1)
    quads = np.stack([here[:-1], beside[:-1], beside[1:], here[1:]], axis=-1).reshape(-1, 4)
    faces = quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    vertices = rings.reshape(-1, 3)
    painted = np.broadcast_to(colours, rings.shape).reshape(-1, 3)
    return Mesh(material, vertices, faces, painted, vertices[:, :2])


def lathe(
    material: Material,
    profile: Floats,
    colours: LinearColour = WHITE,
    segments: int = LATHE_SEGMENTS,
) -> Mesh:
    """`profile` has rows of radius and height: out along the underside, up, and in over the top."""
    turns = np.linspace(0, 2 * np.pi, segments, endpoint=False)
    radii = np.maximum(profile[:, :1], 1e-6)
    heights = profile[:, 1:]
    rings = np.broadcast_arrays(radii * np.cos(turns), radii * np.sin(turns), heights)
    return loft_rings(material, np.stack(rings, axis=-1), colours)


def round_corners(line: Sequence[Sequence[float]] | Floats, passes: int = 2) -> Floats:
    """Chaikin's corner cutting, which keeps the ends."""
    points = np.array(line, float)
    for _ in range(passes):
        cuts = np.stack([3 * points[:-1] + points[1:], points[:-1] + 3 * points[1:]], axis=1) / 4
        points = np.vstack([points[:1], cuts.reshape(-1, points.shape[1]), points[-1:]])
    return points


def slab(
    material: Material, outline: Floats, low: float, high: float, colour: LinearColour
) -> Mesh:
    """An upright prism with sharp edges, on a convex outline that turns anticlockwise."""
    doubled = outline.repeat(2, axis=0)
    middle = np.broadcast_to(outline.mean(axis=0), doubled.shape)
    levels = [(middle, low), *[(doubled, low)] * 2, *[(doubled, high)] * 2, (middle, high)]
    rings = [np.column_stack([points, np.full(len(points), z)]) for points, z in levels]
    return loft_rings(material, np.array(rings), colour)


def tube(material: Material, path: Floats, thick: float, wide: float, colour: LinearColour) -> Mesh:
    """Along a path of x and z, with these half sizes within that plane and across it."""
    along = np.gradient(path, axis=0)
    outwards = along[:, ::-1] * [1, -1] / np.linalg.norm(along, axis=1, keepdims=True)
    turns = np.linspace(0, 2 * np.pi, 10, endpoint=False)
    flat = path[:, None] + thick * np.cos(turns)[:, None] * outwards[:, None]
    across = np.broadcast_to(wide * np.sin(turns), flat.shape[:2])
    return loft_rings(material, np.stack([flat[..., 0], across, flat[..., 1]], axis=-1), colour)
