"""Starting a pursuit from a stored homography, in place of TableNet and the camera prior."""

from dataclasses import replace

import numpy as np

from epviewer.geometry import polygons
from epviewer.geometry.frame import Frame
from epviewer.geometry.tops import Top
from epviewer.inference import particles
from epviewer.inference.particles import Effort, Particle, Posterior
from epviewer.inference.state import lattice_of, view_of
from epviewer.priors.camera import parameters_of
from epviewer.pursuit.model import SceneModel
from epviewer.scene.table import FoundTable, KnownTable


def start_on(
    known: KnownTable, model: SceneModel, frame: Frame, effort: Effort, rng: np.random.Generator
) -> tuple[FoundTable, Posterior]:
    """Without a scale, the particles differ in the table's size, and the answers weigh them."""
    top, camera = known.top, known.camera
    growths = np.ones(effort.particles)
    if not known.metric:
        sides = np.array([field.layout.side for field in model.fields])
        drawn = particles.systematic_draw(model.table_weights, effort.particles, rng)
        growths = sides[drawn] / np.sqrt(top.area)

    pixels = np.array([0, 0, frame.width, frame.height])
    bare = {}
    for growth in set(growths.tolist()):
        x, y, z = (growth * value for value in camera.position)
        field = model.field_for(Top(growth * top.length, growth * top.width, top.round))
        parameters = parameters_of(replace(camera, position=(x, y, z)), pixels)
        bare[growth] = Particle(lattice_of(field), parameters)

    view = view_of(frame.photo_box, model.priors.categories, model.priors.camera, None)
    view = view._replace(camera_known=True)
    outline = frame.to_unit(polygons.visible_part(top.outline, camera.homography(), pixels))
    laid = particles.start_from([bare[growth] for growth in growths.tolist()], view, effort, rng)
    return FoundTable(outline, None), laid
