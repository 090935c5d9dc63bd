"""A whole scene from the priors: the table, what is on it and round it, the light, the camera."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import Camera, project_points
from epviewer.geometry.frame import Frame
from epviewer.geometry.table_shape import TableShape
from epviewer.priors.camera import CameraPrior, camera_from_parameters
from epviewer.priors.graph import sample_scene
from epviewer.priors.parameters import PriorParameters
from epviewer.render import furniture, textures
from epviewer.render.meshes import Mesh
from epviewer.render.placement import PlacedObject, place_objects
from epviewer.util.errors import UserError

ROUND_SHARE = 0.2
CLOTH_SHARE = 0.5
MAT_SHARE = 0.4
LONG_LENGTHS = (3.0, 4.5)
LONG_WIDTHS = (0.9, 1.2)  # metres
LONG_CROWDING = 3  # times the prior's rates
MIN_OBJECTS = 5  # in view
LONG_VISIBLE_SHARE = 0.85  # of the objects
MIN_TABLE_SHARE = 0.25  # of the picture
MIN_ELEVATION = np.radians(18)  # of the camera, from the median object in view
MIN_DEPTH = 0.1  # metres, of the table's corners, so that each has a place in the image's plane
MIN_DISTANCE = 0.4  # metres from the camera to any object
TABLE_TRIES = 100
CAMERA_TRIES = 600


@dataclass(frozen=True, eq=False)
class SyntheticScene:
    frame: Frame
    camera: Camera  # in pixels
    table_shape: TableShape
    objects: Sequence[PlacedObject]
    furniture: Sequence[Mesh]
    top_texture: Floats
    has_cloth: bool
    floor_texture: Floats
    environment_map: Floats


def sample_synthetic_scene(
    priors: PriorParameters, frame: Frame, long: bool, rng: np.random.Generator
) -> SyntheticScene:
    top, pieces, camera = _table_in_view(priors, frame, long, rng)
    clothed = rng.random() < CLOTH_SHARE
    wood = rng.choice(textures.WOOD_COLOURS)
    meshes = (furniture.clothed_top if clothed else furniture.bare_top)(top, rng)
    meshes += [furniture.floor(top, rng), *furniture.legs(top, wood)]
    meshes += furniture.chairs(top, camera, wood, rng)
    if not clothed and rng.random() < MAT_SHARE:
        meshes += furniture.mats(top, pieces, rng)
    surface = (textures.cloth if clothed else textures.wood)(rng)
    ground = (textures.wood if rng.random() < (0.7 if clothed else 0.2) else textures.tiles)(rng)
    light = textures.room_light(rng)
    return SyntheticScene(frame, camera, top, pieces, meshes, surface, clothed, ground, light)


def _table_in_view(
    priors: PriorParameters, frame: Frame, long: bool, rng: np.random.Generator
) -> tuple[TableShape, list[PlacedObject], Camera]:
    crowding = LONG_CROWDING if long else 1
    graph = priors.graph
    roots = {name: replace(root, rate=crowding * root.rate) for name, root in graph.roots.items()}
    for _ in range(TABLE_TRIES):
        if long:
            top = TableShape(rng.uniform(*LONG_LENGTHS), rng.uniform(*LONG_WIDTHS))
        else:
            length, width = priors.table.sample(rng, 1)[0].tolist()
            top = (
                TableShape(length, length, True)
                if rng.random() < ROUND_SHARE
                else TableShape(length, width)
            )
        nodes = sample_scene(replace(graph, roots=roots), priors.categories, top, rng)
        pieces = place_objects(nodes, priors.categories, top, rng)
        least = max(MIN_OBJECTS, long * LONG_VISIBLE_SHARE * len(pieces))
        if len(pieces) >= least and (
            camera := _view(priors.camera, frame, top, pieces, least, rng)
        ):
            return top, pieces, camera
    raise UserError(f"no view of a laid table fits {frame.width} x {frame.height} pixels")


def _view(
    prior: CameraPrior,
    frame: Frame,
    top: TableShape,
    pieces: Sequence[PlacedObject],
    least: float,
    rng: np.random.Generator,
) -> Camera | None:
    """The first of the prior's cameras that shows enough."""
    view = np.array([0.0, 0.0, frame.width, frame.height])
    places = np.array([(piece.x, piece.y) for piece in pieces])
    corners = polygons.rectangle(top.length, top.width)
    for parameters in prior.sample(rng, CAMERA_TRIES):
        camera = camera_from_parameters(parameters, view)
        homography = camera.homography()
        height = camera.position[2]
        if (corners @ homography[2, :2] + homography[2, 2]).min() < MIN_DEPTH:
            continue
        pixels = project_points(homography, places)
        shown = ((pixels > 0) & (pixels < view[2:])).all(axis=1)
        away = np.linalg.norm(places - camera.position[:2], axis=1)
        if shown.sum() < least or np.hypot(away, height).min() < MIN_DISTANCE:
            continue
        if np.arctan2(height, np.median(away[shown])) < MIN_ELEVATION:
            continue
        outline = polygons.visible_part(top.outline, homography, view)
        if abs(polygons.signed_area(outline)) >= MIN_TABLE_SHARE * frame.width * frame.height:
            return camera
    return None
