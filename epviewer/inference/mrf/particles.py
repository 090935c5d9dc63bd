"""The posterior over table, camera and field (section 4.2), as weighted particles.

Eq. 4.12 would need each table's partition function. Instead every particle keeps its table, and
the answers reach the table through the particles' weights, the camera through those and eq. 4.13,
and the field through its own moves.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import scipy.special

from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.graph.state import GraphArrays
from epviewer.inference.kernels.jit import CPU_COUNT, map_on_threads
from epviewer.inference.mrf.chain import advance_particle
from epviewer.inference.mrf.samples import WeightedSamples
from epviewer.inference.mrf.state import (
    OBJECT_COLUMNS,
    AnswerLikelihoods,
    FieldLattice,
    PhotoConstants,
    empty_likelihoods,
)
from epviewer.inference.mrf.table_fit import burn_in_pose, table_log_likelihoods
from epviewer.priors.camera import CameraPrior

CAMERA_DRAWS_PER_PARTICLE = 300  # from the prior, for each particle
POSE_BURN_IN_MOVES = 1000


@dataclass(frozen=True)
class MrfSamplerSettings:
    """How much work an update does. It is counted, never timed, so one seed gives one run."""

    particles: int = 24
    annealing_levels: int = 3  # of annealing
    rounds_per_level: int = 4
    samples_per_particle: int = 14  # from each particle, one a round
    moves_per_round: int = 300  # a round
    threads: int = CPU_COUNT  # the result does not depend on it


@dataclass(frozen=True, eq=False)
class Particle:
    lattice: FieldLattice
    camera: Floats
    objects: Floats = field(default_factory=lambda: np.zeros((0, OBJECT_COLUMNS)))
    graph: GraphArrays | None = None  # then the lattice gives only the table's size


@dataclass(frozen=True, eq=False)
class ParticlePosterior:
    constants: PhotoConstants
    likelihoods: AnswerLikelihoods
    particles: tuple[Particle, ...]
    weights: Floats
    samples: WeightedSamples

    @property
    def effective_particles(self) -> float:
        return float(1 / (self.weights**2).sum())


def sample_prior(
    lattices: Sequence[FieldLattice],
    table_weights: Floats,
    camera_prior: CameraPrior,
    view: PhotoConstants,
    effort: MrfSamplerSettings,
    rng: np.random.Generator,
    graph: GraphArrays | None = None,
) -> ParticlePosterior:
    """The prior, given only the table's outline and size: the consistent homographies of 5.1.3."""
    draws = CAMERA_DRAWS_PER_PARTICLE * effort.particles
    tables = rng.choice(len(lattices), draws, p=table_weights)
    sides = np.array([lattice.table_side for lattice in lattices])
    cameras = camera_prior.sample(rng, draws)
    fits = scipy.special.softmax(table_log_likelihoods(sides[tables], cameras, view))

    def settled(draw: int, own_rng: np.random.Generator) -> Particle:
        drawn = int(tables[draw]), cameras[draw]
        table, camera = burn_in_pose(
            sides, table_weights, *drawn, view, POSE_BURN_IN_MOVES, own_rng
        )
        return Particle(
            lattices[table],
            camera,
            graph=graph and graph.with_table(TableShape(sides[table], sides[table])),
        )

    chosen = systematic_resample(fits, effort.particles, rng)
    return populate_tables(map_on_threads(settled, chosen, effort.threads, rng), view, effort, rng)


def populate_tables(
    particles: Sequence[Particle],
    view: PhotoConstants,
    effort: MrfSamplerSettings,
    rng: np.random.Generator,
) -> ParticlePosterior:
    """Lay the particles' bare tables from their fields."""
    nothing = empty_likelihoods(len(view.category_sizes))
    even = np.full(effort.particles, 1 / effort.particles)
    return _advanced(view, nothing, nothing, particles, even, effort, rng)


def update_posterior(
    posterior: ParticlePosterior,
    evidence: AnswerLikelihoods,
    effort: MrfSamplerSettings,
    rng: np.random.Generator,
) -> ParticlePosterior:
    """The posterior under new evidence, with every chain going on from where it was."""
    particles = posterior.particles
    weights = posterior.weights
    if posterior.effective_particles < len(particles) / 2:
        particles = tuple(particles[i] for i in systematic_resample(weights, len(weights), rng))
        weights = np.full(len(weights), 1 / len(weights))
    return _advanced(
        posterior.constants, posterior.likelihoods, evidence, particles, weights, effort, rng
    )


def systematic_resample(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    points = (rng.random() + np.arange(count)) / count
    return np.minimum(np.searchsorted(np.cumsum(weights), points), len(weights) - 1)


def _advanced(
    view: PhotoConstants,
    before: AnswerLikelihoods,
    after: AnswerLikelihoods,
    particles: Sequence[Particle],
    weights: Floats,
    effort: MrfSamplerSettings,
    rng: np.random.Generator,
) -> ParticlePosterior:
    lengths = (
        effort.annealing_levels,
        effort.rounds_per_level,
        effort.samples_per_particle,
        effort.moves_per_round,
    )

    def run(number: int, own_rng: np.random.Generator) -> tuple[float, Floats, Floats, Ints]:
        p = particles[number]
        return advance_particle(
            p.lattice, view, before, after, p.camera, p.objects, *lengths, True, own_rng, p.graph
        )

    results = map_on_threads(run, range(len(particles)), effort.threads, rng)
    growths, cameras, objects, ends = zip(*results, strict=True)
    weights = scipy.special.softmax(np.log(np.maximum(weights, 1e-300)) + growths)
    counts = np.diff(ends, prepend=0).ravel()
    samples = WeightedSamples(
        np.repeat(weights / effort.samples_per_particle, effort.samples_per_particle),
        np.repeat([p.lattice.table_side for p in particles], effort.samples_per_particle),
        np.vstack(cameras),
        np.vstack(objects),
        np.concatenate([[0], np.cumsum(counts)]),
    )
    lasts = range(effort.samples_per_particle - 1, len(counts), effort.samples_per_particle)
    moved = tuple(
        Particle(p.lattice, samples.cameras[last], samples.sample_objects(last), p.graph)
        for p, last in zip(particles, lasts, strict=True)
    )
    return ParticlePosterior(view, after, moved, weights, samples)
