"""A whole scene from the priors: the table, what is on it and round it, the light, the camera."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.camera import Camera, transform
from epviewer.geometry.frame import Frame
from epviewer.geometry.tops import Top
from epviewer.priors.camera import CameraPrior, camera_from
from epviewer.priors.graph import sample_scene
from epviewer.priors.parameters import PriorParameters
from epviewer.render import furniture, textures
from epviewer.render.laying import Piece, lay
from epviewer.render.meshes import Mesh
from epviewer.scene.errors import UserError

ROUND_SHARE, CLOTH_SHARE, MAT_SHARE = 0.2, 0.5, 0.4
LONG_LENGTHS, LONG_WIDTHS = (3.0, 4.5), (0.9, 1.2)  # metres
LONG_CROWDING = 3  # times the prior's rates
LEAST_OBJECTS = 5  # in view
LONG_IN_VIEW = 0.85  # of the objects
LEAST_TABLE = 0.25  # of the picture
LEAST_ELEVATION = np.radians(18)  # of the camera, from the median object in view
LEAST_DEPTH = 0.1  # metres, of the table's corners, so that each has a place in the image's plane
LEAST_DISTANCE = 0.4  # metres from the camera to any object
TABLE_TRIES, CAMERA_TRIES = 100, 600


@dataclass(frozen=True, eq=False)
class Stage:
    frame: Frame
    camera: Camera  # in pixels
    top: Top
    pieces: Sequence[Piece]
    furniture: Sequence[Mesh]
    top_texture: Floats
    clothed: bool
    floor_texture: Floats
    light: Floats


def draw_stage(
    priors: PriorParameters, frame: Frame, long: bool, rng: np.random.Generator
) -> Stage:
    top, pieces, camera = _table_in_view(priors, frame, long, rng)
    clothed, wood = rng.random() < CLOTH_SHARE, rng.choice(textures.WOODS)
    meshes = (furniture.clothed_top if clothed else furniture.bare_top)(top, rng)
    meshes += [furniture.floor(top, rng), *furniture.legs(top, wood)]
    meshes += furniture.chairs(top, camera, wood, rng)
    if not clothed and rng.random() < MAT_SHARE:
        meshes += furniture.mats(top, pieces, rng)
    surface = (textures.cloth if clothed else textures.wood)(rng)
    ground = (textures.wood if rng.random() < (0.7 if clothed else 0.2) else textures.tiles)(rng)
    light = textures.room_light(rng)
    return Stage(frame, camera, top, pieces, meshes, surface, clothed, ground, light)


def _table_in_view(
    priors: PriorParameters, frame: Frame, long: bool, rng: np.random.Generator
) -> tuple[Top, list[Piece], Camera]:
    crowding, graph = LONG_CROWDING if long else 1, priors.graph
    roots = {name: replace(root, rate=crowding * root.rate) for name, root in graph.roots.items()}
    for _ in range(TABLE_TRIES):
        if long:
            top = Top(rng.uniform(*LONG_LENGTHS), rng.uniform(*LONG_WIDTHS))
        else:
            length, width = priors.table.sample(rng, 1)[0].tolist()
            top = Top(length, length, True) if rng.random() < ROUND_SHARE else Top(length, width)
        nodes = sample_scene(replace(graph, roots=roots), priors.categories, top, rng)
        pieces = lay(nodes, priors.categories, top, rng)
        least = max(LEAST_OBJECTS, long * LONG_IN_VIEW * len(pieces))
        if len(pieces) >= least and (
            camera := _view(priors.camera, frame, top, pieces, least, rng)
        ):
            return top, pieces, camera
    raise UserError(f"no view of a laid table fits {frame.width} x {frame.height} pixels")


def _view(
    prior: CameraPrior,
    frame: Frame,
    top: Top,
    pieces: Sequence[Piece],
    least: float,
    rng: np.random.Generator,
) -> Camera | None:
    """The first of the prior's cameras that shows enough."""
    view = np.array([0.0, 0.0, frame.width, frame.height])
    places = np.array([(piece.x, piece.y) for piece in pieces])
    corners = polygons.rectangle(top.length, top.width)
    for parameters in prior.sample(rng, CAMERA_TRIES):
        camera = camera_from(parameters, view)
        homography, height = camera.homography(), camera.position[2]
        if (corners @ homography[2, :2] + homography[2, 2]).min() < LEAST_DEPTH:
            continue
        pixels = transform(homography, places)
        shown = ((pixels > 0) & (pixels < view[2:])).all(axis=1)
        away = np.linalg.norm(places - camera.position[:2], axis=1)
        if shown.sum() < least or np.hypot(away, height).min() < LEAST_DISTANCE:
            continue
        if np.arctan2(height, np.median(away[shown])) < LEAST_ELEVATION:
            continue
        outline = polygons.visible_part(top.outline, homography, view)
        if abs(polygons.signed_area(outline)) >= LEAST_TABLE * frame.width * frame.height:
            return camera
    return None
