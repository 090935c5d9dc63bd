"""Starting a pursuit from a stored homography, in place of TableNet and the camera prior."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from epviewer.geometry import polygons
from epviewer.geometry.frame import Frame
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.graph.state import GraphArrays
from epviewer.inference.mrf import particles
from epviewer.inference.mrf.learning import QUICK_SCHEDULE, learn_field
from epviewer.inference.mrf.particles import MrfSamplerSettings, Particle, ParticlePosterior
from epviewer.inference.mrf.state import FieldLattice, build_lattice, build_photo_constants
from epviewer.priors.camera import camera_to_parameters
from epviewer.priors.field import SITE_SIDE, MarkovField
from epviewer.pursuit.dissertation.model import DissertationModel
from epviewer.records.table import DetectedTable, KnownTable

SIZE_QUANTILES = 1 / 2, 1 / 6, 5 / 6  # of the table prior, for a table with no scale


def start_from_known_table(
    known: KnownTable,
    model: DissertationModel,
    frame: Frame,
    effort: MrfSamplerSettings,
    rng: np.random.Generator,
    graph: GraphArrays | None,
) -> tuple[DetectedTable, ParticlePosterior]:
    """Without a scale, the particles differ in the table's size, and the answers weigh them."""
    top = known.top
    camera = known.camera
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
        parameters = camera_to_parameters(replace(camera, position=(x, y, z)), pixels)
        own = TableShape(sites[0] * SITE_SIDE, sites[1] * SITE_SIDE, top.round)
        lattice = _lattice(model, own, learned=graph is None)
        bare[growth] = Particle(lattice, parameters, graph=graph and graph.with_table(own))

    view = build_photo_constants(
        frame.photo_box, model.priors.categories, model.priors.camera, None
    )
    view = view._replace(camera_known=True)
    outline = frame.to_unit(polygons.visible_part(top.outline, camera.homography(), pixels))
    laid = particles.populate_tables(
        [bare[growth] for growth in growths.tolist()], view, effort, rng
    )
    return DetectedTable(outline, None), laid


@lru_cache(32)
def _lattice(model: DissertationModel, top: TableShape, learned: bool) -> FieldLattice:
    """The square fields' weights do not carry over to other shapes, so one is learned.

    It is part of the model, not of a run, so its seed is fixed.
    """
    if not learned:
        layout = model.priors.field_layout(top)
        return build_lattice(MarkovField(layout, np.zeros(layout.group_count)))
    return build_lattice(learn_field(top, model.priors, QUICK_SCHEDULE, np.random.default_rng(0)))
