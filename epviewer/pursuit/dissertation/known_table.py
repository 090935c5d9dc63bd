"""Starting a pursuit from a stored homography, in place of TableNet and the camera prior."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from epviewer.geometry import polygons
from epviewer.geometry.arrays import Floats
from epviewer.geometry.frame import Frame
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.graph.state import GraphArrays
from epviewer.inference.kernels.state import build_photo_constants
from epviewer.inference.mrf import particles
from epviewer.inference.mrf.learning import QUICK_SCHEDULE, learn_field
from epviewer.inference.mrf.particles import MrfSamplerSettings, Particle, ParticlePosterior
from epviewer.inference.mrf.state import FieldLattice, build_lattice
from epviewer.priors.camera import camera_to_parameters
from epviewer.priors.field import SITE_SIDE, MarkovField
from epviewer.pursuit.dissertation.model import DissertationModel
from epviewer.records.table import DetectedTable, KnownTable

SIZE_QUANTILES = (1 / 2, 1 / 6, 5 / 6)  # of the table prior, for a table with no scale


def start_from_known_table(
    known: KnownTable,
    model: DissertationModel,
    frame: Frame,
    sampler_settings: MrfSamplerSettings,
    rng: np.random.Generator,
    graph: GraphArrays | None,
) -> tuple[DetectedTable, ParticlePosterior]:
    """The known table's outline, and particles drawn from the prior on it.

    Without a scale, the particles differ in the table's size, and the answers weigh them. Given a
    `graph`, that is the prior in place of a field.
    """
    pixel_box = np.array([0, 0, frame.width, frame.height])
    scales = _particle_scales(known, model, sampler_settings.particles).tolist()
    empty_by_scale = {
        scale: _empty_particle(known, scale, model, pixel_box, graph) for scale in set(scales)
    }
    priors = model.priors
    constants = build_photo_constants(frame.photo_box, priors.categories, priors.camera, None)
    constants = constants._replace(camera_known=True)
    outline = polygons.visible_part(known.top.outline, known.camera.homography(), pixel_box)
    empty_particles = [empty_by_scale[scale] for scale in scales]
    posterior = particles.populate_tables(empty_particles, constants, sampler_settings, rng)
    return DetectedTable(frame.to_unit(outline), size=None), posterior


def _particle_scales(known: KnownTable, model: DissertationModel, particle_count: int) -> Floats:
    """For each particle, the metres in one unit of the known table."""
    if known.metric:
        return np.ones(particle_count)
    sides = np.array([field.layout.side for field in model.fields])
    typical_sides = sides[np.searchsorted(np.cumsum(model.table_weights), SIZE_QUANTILES)]
    return np.asarray(np.resize(typical_sides, particle_count) / np.sqrt(known.top.area))


def _empty_particle(
    known: KnownTable,
    scale: float,
    model: DissertationModel,
    pixel_box: Floats,
    graph: GraphArrays | None,
) -> Particle:
    """The known table and camera at a scale, with no objects. Its sides are whole sites."""
    x, y, z = (scale * coordinate for coordinate in known.camera.position)
    camera = camera_to_parameters(replace(known.camera, position=(x, y, z)), pixel_box)
    columns = round(scale * known.top.length / SITE_SIDE)
    rows = round(scale * known.top.width / SITE_SIDE)
    table_shape = TableShape(columns * SITE_SIDE, rows * SITE_SIDE, known.top.round)
    return Particle(
        lattice=_lattice_for(model, table_shape, needs_weights=graph is None),
        camera=camera,
        graph=None if graph is None else graph.with_table(table_shape),
    )


@lru_cache(32)
def _lattice_for(
    model: DissertationModel, table_shape: TableShape, needs_weights: bool
) -> FieldLattice:
    """A field for a table of this shape.

    The square fields' weights do not carry over to other shapes, so new ones are learned. They are
    part of the model, not of a run, so their seed is fixed.
    """
    if needs_weights:
        field = learn_field(table_shape, model.priors, QUICK_SCHEDULE, np.random.default_rng(0))
    else:
        layout = model.priors.field_layout(table_shape)
        field = MarkovField(layout, np.zeros(layout.group_count))
    return build_lattice(field)
