"""A whole scene: the table, what is on it and round it, the light, the camera."""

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
from epviewer.render.meshes import Mesh, stack_vertices
from epviewer.render.place_settings import lay_table
from epviewer.render.placement import PlacedObject, place_objects
from epviewer.util.errors import UserError

ROUND_PROBABILITY = 0.2
CLOTH_PROBABILITY = 0.5
MAT_PROBABILITY = 0.4  # on a table with no cloth
LONG_LENGTHS = (3.0, 4.5)  # metres, of a long table
LONG_WIDTHS = (0.9, 1.2)  # metres
LONG_CROWDING = 3  # times the prior's rates
MIN_OBJECTS = 5  # in view
LONG_VISIBLE_FRACTION = 0.85  # of a long table's objects, which must be in view
MIN_TABLE_FRACTION = 0.25  # of the photo
MIN_ELEVATION = np.radians(18)  # of the camera, from the median object in view
MIN_DEPTH = 0.1  # metres, of the table's corners, so that each has a place in the image's plane
MIN_DISTANCE = 0.4  # metres from the camera to any object
TABLE_TRIES = 100
CAMERA_TRIES = 600
LAID_LENGTHS = (1.3, 2.0)  # metres, of a table for 4 to 8
LAID_WIDTHS = (0.8, 1.1)
LAID_DIAMETERS = (1.0, 1.5)
BANQUET_LENGTHS = (2.0, 4.2)  # metres, of a table for 8 to 14
BANQUET_WIDTHS = (1.0, 1.2)
FROM_ABOVE_PROBABILITY = 0.3  # that a banquet is seen from above, and not from an end
BANQUET_MARGIN = 0.05  # of the photo, beside the outermost object


@dataclass(frozen=True)
class Layout:
    """What kind of table a scene has."""

    long: bool = False  # a long table, nearly all of which is in view
    laid: bool = False  # matching place settings and clutter, in place of a sample of the prior


@dataclass(frozen=True, eq=False)
class _TableInView:
    table: TableShape
    objects: Sequence[PlacedObject]
    clutter: Sequence[PlacedObject]
    camera: Camera


@dataclass(frozen=True, eq=False)
class SyntheticScene:
    """All that is needed to render a photo and to label it."""

    frame: Frame
    camera: Camera  # in pixels
    table_shape: TableShape
    objects: Sequence[PlacedObject]
    furniture: Sequence[Mesh]  # all that gets no label: also the floor, and clutter
    top_texture: Floats  # (rows, columns, 3), like the floor's and the environment map
    has_cloth: bool
    floor_texture: Floats
    environment_map: Floats


def sample_synthetic_scene(
    priors: PriorParameters, frame: Frame, layout: Layout, rng: np.random.Generator
) -> SyntheticScene:
    """A random scene in which the camera sees enough of a table and of what is on it."""
    view = _sample_table_in_view(priors, frame, layout, rng)
    table = view.table
    objects = view.objects
    camera = view.camera
    has_cloth = rng.random() < CLOTH_PROBABILITY
    wood = rng.choice(textures.WOOD_COLOURS)
    meshes = furniture.clothed_top(table, rng) if has_cloth else furniture.bare_top(table, rng)
    meshes.append(furniture.floor(table, rng))
    meshes += furniture.legs(table, wood)
    meshes += furniture.chairs(table, camera, wood, rng)
    meshes += [mesh for placed in view.clutter for mesh in placed.meshes]
    if not has_cloth and rng.random() < MAT_PROBABILITY:
        meshes += furniture.mats(table, objects, rng)
    top_texture = textures.cloth(rng) if has_cloth else textures.wood(rng)
    has_wooden_floor = rng.random() < (0.7 if has_cloth else 0.2)
    floor_texture = textures.wood(rng) if has_wooden_floor else textures.tiles(rng)
    return SyntheticScene(
        frame=frame,
        camera=camera,
        table_shape=table,
        objects=objects,
        furniture=meshes,
        top_texture=top_texture,
        has_cloth=has_cloth,
        floor_texture=floor_texture,
        environment_map=textures.room_light(rng),
    )


def _sample_table_in_view(
    priors: PriorParameters, frame: Frame, layout: Layout, rng: np.random.Generator
) -> _TableInView:
    for _ in range(TABLE_TRIES):
        table = _sample_table_shape(priors, layout, rng)
        if layout.laid:
            laid = lay_table(table, rng)
            objects = laid.tableware
            clutter = laid.clutter
        else:
            objects = _sample_prior_objects(priors, table, LONG_CROWDING if layout.long else 1, rng)
            clutter = []
        if len(objects) < MIN_OBJECTS:
            continue
        camera: Camera | None
        if layout.laid and layout.long:
            camera = _sample_banquet_camera(frame, table, objects, rng)
        else:
            visible_fraction = LONG_VISIBLE_FRACTION if layout.long else 0
            min_visible = max(MIN_OBJECTS, visible_fraction * len(objects))
            camera = _sample_camera(priors.camera, frame, table, objects, min_visible, rng)
        if camera:
            return _TableInView(table=table, objects=objects, clutter=clutter, camera=camera)
    raise UserError(f"no view of a laid table fits {frame.width} x {frame.height} pixels")


def _sample_prior_objects(
    priors: PriorParameters, table: TableShape, crowding: float, rng: np.random.Generator
) -> list[PlacedObject]:
    """A sample of the attributed graph, with `crowding` times its rates."""
    roots = {
        name: replace(root, rate=crowding * root.rate) for name, root in priors.graph.roots.items()
    }
    nodes = sample_scene(replace(priors.graph, roots=roots), priors.categories, table, rng)
    return place_objects(nodes, priors.categories, table, rng)


def _sample_table_shape(
    priors: PriorParameters, layout: Layout, rng: np.random.Generator
) -> TableShape:
    if layout.long and layout.laid:
        return TableShape(rng.uniform(*BANQUET_LENGTHS), rng.uniform(*BANQUET_WIDTHS))
    if layout.long:
        return TableShape(rng.uniform(*LONG_LENGTHS), rng.uniform(*LONG_WIDTHS))
    if layout.laid:
        if rng.random() < ROUND_PROBABILITY:
            diameter = rng.uniform(*LAID_DIAMETERS)
            return TableShape(diameter, diameter, round=True)
        return TableShape(rng.uniform(*LAID_LENGTHS), rng.uniform(*LAID_WIDTHS))
    length, width = priors.table.sample(rng, 1)[0].tolist()
    if rng.random() < ROUND_PROBABILITY:
        return TableShape(length, length, round=True)
    return TableShape(length, width)


def _sample_banquet_camera(
    frame: Frame, table: TableShape, objects: Sequence[PlacedObject], rng: np.random.Generator
) -> Camera:
    """A camera at one end of the table or high over one side, aimed and zoomed to hold it all."""
    if rng.random() < FROM_ABOVE_PROBABILITY:
        x = rng.uniform(0.2, 1)
        y = -rng.uniform(0.9, 1.5)
        z = rng.uniform(0.55, 0.7) * table.length
    else:
        x = table.length / 2 + rng.uniform(0.6, 1)
        y = rng.uniform(-0.9, 0.9)
        z = rng.uniform(0.9, 1.3)
    position = (x, y, z)
    points = stack_vertices([mesh for placed in objects for mesh in placed.meshes])
    rays = points - position
    bearings = np.arctan2(-rays[:, 1], -rays[:, 0])  # of the camera, so that none is near the cut
    depressions = np.arctan2(-rays[:, 2], np.hypot(rays[:, 0], rays[:, 1]))
    camera = Camera(
        position=position,
        yaw=np.pi + (bearings.min() + bearings.max()) / 2,
        pitch=(depressions.min() + depressions.max()) / 2,
        roll=0.0,
        focal=1.0,
        principal=(frame.width / 2, frame.height / 2),
    )
    seen = rays @ camera.axes.T
    extents = abs(seen[:, :2] / seen[:, 2:]).max(axis=0)
    focal = (1 - 2 * BANQUET_MARGIN) * (camera.principal / extents).min()
    return replace(camera, focal=float(focal))


def _sample_camera(
    prior: CameraPrior,
    frame: Frame,
    table: TableShape,
    objects: Sequence[PlacedObject],
    min_visible: float,
    rng: np.random.Generator,
) -> Camera | None:
    """The first of the prior's cameras that shows enough of the table and its objects, if any."""
    photo_box = np.array([0.0, 0.0, frame.width, frame.height])
    positions = np.array([(placed.x, placed.y) for placed in objects])
    corners = polygons.rectangle(table.length, table.width)
    for parameters in prior.sample(rng, CAMERA_TRIES):
        camera = camera_from_parameters(parameters, photo_box)
        homography = camera.homography()
        height = camera.position[2]
        corner_depths = corners @ homography[2, :2] + homography[2, 2]
        if corner_depths.min() < MIN_DEPTH:
            continue
        pixels = project_points(homography, positions)
        is_visible = ((pixels > 0) & (pixels < photo_box[2:])).all(axis=1)
        distances = np.linalg.norm(positions - camera.position[:2], axis=1)  # along the table
        if is_visible.sum() < min_visible or np.hypot(distances, height).min() < MIN_DISTANCE:
            continue
        if np.arctan2(height, np.median(distances[is_visible])) < MIN_ELEVATION:
            continue
        outline = polygons.visible_part(table.outline, homography, photo_box)
        if abs(polygons.signed_area(outline)) >= MIN_TABLE_FRACTION * frame.width * frame.height:
            return camera
    return None
