"""Triangle meshes with a colour at each vertex, and the few ways in which they are made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Self

import numpy as np

from epviewer.geometry.arrays import Floats, Ints

LinearColour = Sequence[float] | Floats  # linear RGB
LATHE_SEGMENTS = 56  # round a lathe: the rim of a plate is then within 0.25 mm of its circle
TUBE_SEGMENTS = 10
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
    vertices: Floats  # (vertices, 3), in metres
    faces: Ints  # (faces, 3): indices of vertices, anticlockwise from outside
    colours: Floats  # (vertices, 3)
    texture_coordinates: Floats  # (vertices, 2), in metres: where each lies on its texture

    @property
    def normals(self) -> Floats:
        """The unit normal at each vertex, of shape (vertices, 3).

        Faces are weighted by area, so that a flat face stays flat up to its bevel.
        """
        a, b, c = self.vertices[self.faces].transpose(1, 0, 2)
        corner_normals = np.cross(b - a, c - a).repeat(3, axis=0)
        corners = self.faces.ravel()
        sums = np.column_stack(
            [np.bincount(corners, component, len(self.vertices)) for component in corner_normals.T]
        )
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        return np.where(lengths > 0, sums / np.maximum(lengths, 1e-300), [0, 0, 1])

    def transformed(
        self, x: float, y: float, z: float = 0, angle: float = 0, tilt: float = 0
    ) -> Self:
        """A copy whose x axis is raised by `tilt`, then turned by `angle` about z, then moved.

        The angles are in radians.
        """
        cos, cos_tilt = np.cos([angle, tilt])
        sin, sin_tilt = np.sin([angle, tilt])
        about_z = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        about_y = np.array([[cos_tilt, 0, -sin_tilt], [0, 1, 0], [sin_tilt, 0, cos_tilt]])
        rotation = about_z @ about_y
        return replace(self, vertices=self.vertices @ rotation.T + [x, y, z])


def stack_vertices(meshes: Sequence[Mesh]) -> Floats:
    """The vertices of all the meshes, of shape (vertices, 3)."""
    return np.vstack([mesh.vertices for mesh in meshes])


def merge_meshes(meshes: Sequence[Mesh]) -> Mesh:
    """The meshes as one, which has the material of the first."""
    starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes[:-1])])
    return Mesh(
        material=meshes[0].material,
        vertices=stack_vertices(meshes),
        faces=np.vstack([mesh.faces + start for mesh, start in zip(meshes, starts, strict=True)]),
        colours=np.vstack([mesh.colours for mesh in meshes]),
        texture_coordinates=np.vstack([mesh.texture_coordinates for mesh in meshes]),
    )


def loft_rings(material: Material, rings: Floats, colours: LinearColour = WHITE) -> Mesh:
    """A surface that joins each of some closed rings, of shape (rings, points, 3), to the next.

    A ring runs anticlockwise as seen from the later ones. `colours` broadcasts against `rings`.
    """
    indices = np.arange(rings[..., 0].size).reshape(rings.shape[:2])
    neighbours = np.roll(indices, -1, axis=1)
    quads = np.stack([indices[:-1], neighbours[:-1], neighbours[1:], indices[1:]], axis=-1)
    triangles = quads.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    vertices = rings.reshape(-1, 3)
    return Mesh(
        material=material,
        vertices=vertices,
        faces=triangles,
        colours=np.broadcast_to(colours, rings.shape).reshape(-1, 3),
        texture_coordinates=vertices[:, :2],
    )


def lathe(
    material: Material,
    profile: Floats,
    colours: LinearColour = WHITE,
    segments: int = LATHE_SEGMENTS,
) -> Mesh:
    """The surface that a profile sweeps about the z axis.

    `profile` has rows of radius and height: out along the underside, up, and in over the top.
    """
    angles = np.linspace(0, 2 * np.pi, segments, endpoint=False)
    radii = np.maximum(profile[:, :1], 1e-6)
    heights = profile[:, 1:]
    rings = np.broadcast_arrays(radii * np.cos(angles), radii * np.sin(angles), heights)
    return loft_rings(material, np.stack(rings, axis=-1), colours)


def round_corners(line: Sequence[Sequence[float]] | Floats, passes: int = 2) -> Floats:
    """A polyline (points, dimensions) smoothed by Chaikin's corner cutting. Its ends stay."""
    points = np.array(line, float)
    for _ in range(passes):
        cuts = np.stack([3 * points[:-1] + points[1:], points[:-1] + 3 * points[1:]], axis=1) / 4
        points = np.vstack([points[:1], cuts.reshape(-1, points.shape[1]), points[-1:]])
    return points


def slab(
    material: Material, outline: Floats, low_z: float, high_z: float, colour: LinearColour
) -> Mesh:
    """An upright, sharp-edged prism on a convex outline (points, 2) that runs anticlockwise."""
    # Faces that share no vertex share no normal, so each corner and each edge's ring comes twice.
    edge = outline.repeat(2, axis=0)
    middle = np.broadcast_to(outline.mean(axis=0), edge.shape)
    levels = [
        (middle, low_z),
        (edge, low_z),
        (edge, low_z),
        (edge, high_z),
        (edge, high_z),
        (middle, high_z),
    ]
    rings = [np.column_stack([points, np.full(len(points), z)]) for points, z in levels]
    return loft_rings(material, np.array(rings), colour)


def tube(
    material: Material, path: Floats, half_thickness: float, half_width: float, colour: LinearColour
) -> Mesh:
    """A tube along a path (points, 2) of x and z. It is thick in that plane, and wide in y."""
    tangents = np.gradient(path, axis=0)
    outwards = tangents[:, ::-1] * [1, -1] / np.linalg.norm(tangents, axis=1, keepdims=True)
    angles = np.linspace(0, 2 * np.pi, TUBE_SEGMENTS, endpoint=False)
    xz = path[:, None] + half_thickness * np.cos(angles)[:, None] * outwards[:, None]
    y = np.broadcast_to(half_width * np.sin(angles), xz.shape[:2])
    return loft_rings(material, np.stack([xz[..., 0], y, xz[..., 1]], axis=-1), colour)
