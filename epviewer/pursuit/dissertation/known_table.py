"""Starting a pursuit from a stored homography, in place of TableNet and the camera prior."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from epviewer.geometry import polygons
from epviewer.geometry.frame import Frame
from epviewer.geometry.tops import Top
from epviewer.inference import particles
from epviewer.inference.field_learning import QUICK, learn_field
from epviewer.inference.graph.state import Graph
from epviewer.inference.particles import Effort, Particle, Posterior
from epviewer.inference.state import Lattice, lattice_of, view_of
from epviewer.priors.camera import parameters_of
from epviewer.priors.field import SITE_SIDE, Field
from epviewer.pursuit.dissertation.model import SceneModel
from epviewer.scene.table import FoundTable, KnownTable

SIZE_QUANTILES = 1 / 2, 1 / 6, 5 / 6  # of the table prior, for a table with no scale


def start_on(
    known: KnownTable,
    model: SceneModel,
    frame: Frame,
    effort: Effort,
    rng: np.random.Generator,
    graph: Graph | None,
) -> tuple[FoundTable, Posterior]:
    """Without a scale, the particles differ in the table's size, and the answers weigh them."""
    top, camera = known.top, known.camera
    growths = np.ones(effort.particles)
    if not known.metric:
        sides = np.array([field.layout.side for field in model.fields])
        typical = sides[np.searchsorted(np.cumsum(model.table_weights), SIZE_QUANTILES)]
        growths = np.resize(typical, effort.particles) / np.sqrt(top.area)

    pixels = np.array([0, 0, frame.width, frame.height])
    bare = {}
    for growth in set(growths.tolist()):
        x, y, z = (growth * value for value in camera.position)
        sites = round(growth * top.length / SITE_SIDE), round(growth * top.width / SITE_SIDE)
        parameters = parameters_of(replace(camera, position=(x, y, z)), pixels)
        own = Top(sites[0] * SITE_SIDE, sites[1] * SITE_SIDE, top.round)
        lattice = _lattice(model, own, learned=graph is None)
        bare[growth] = Particle(lattice, parameters, graph=graph and graph.on(own))

    view = view_of(frame.photo_box, model.priors.categories, model.priors.camera, None)
    view = view._replace(camera_known=True)
    outline = frame.to_unit(polygons.visible_part(top.outline, camera.homography(), pixels))
    laid = particles.start_from([bare[growth] for growth in growths.tolist()], view, effort, rng)
    return FoundTable(outline, None), laid


@lru_cache(32)
def _lattice(model: SceneModel, top: Top, learned: bool) -> Lattice:
    """The square fields' weights do not carry over to other shapes, so one is learned.

    It is part of the model, not of a run, so its seed is fixed.
    """
    if not learned:
        layout = model.priors.field_layout(top)
        return lattice_of(Field(layout, np.zeros(layout.group_count)))
    return lattice_of(learn_field(top, model.priors, QUICK, np.random.default_rng(0)))
