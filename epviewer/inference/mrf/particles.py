"""The posterior over table, camera and field (section 4.2), as weighted particles.

Eq. 4.12 would need each table's partition function. Instead every particle keeps its table, and
the answers reach the table through the particles' weights, the camera through those and eq. 4.13,
and the field through its own moves.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import scipy.special

from epviewer.geometry.arrays import Floats, Ints
from epviewer.geometry.table_shape import TableShape
from epviewer.inference.graph.state import GraphArrays
from epviewer.inference.kernels.jit import CPU_COUNT, map_on_threads
from epviewer.inference.kernels.state import (
    OBJECT_COLUMNS,
    AnswerLikelihoods,
    PhotoConstants,
    empty_likelihoods,
)
from epviewer.inference.mrf.chain import advance_particle
from epviewer.inference.mrf.samples import WeightedSamples
from epviewer.inference.mrf.state import FieldLattice
from epviewer.inference.mrf.table_fit import burn_in_pose, table_log_likelihoods
from epviewer.priors.camera import CameraPrior

CAMERA_DRAWS_PER_PARTICLE = 300  # from the prior
POSE_BURN_IN_MOVES = 1000


@dataclass(frozen=True)
class MrfSamplerSettings:
    """How much work an update does. It is counted, never timed, so one seed gives one run."""

    particles: int = 24
    annealing_levels: int = 3
    rounds_per_level: int = 4
    samples_per_particle: int = 14  # one after each round
    moves_per_round: int = 300
    threads: int = CPU_COUNT  # the result does not depend on it


@dataclass(frozen=True, eq=False)
class Particle:
    """One hypothesis: a table with its prior, a camera, and the objects on the table."""

    lattice: FieldLattice
    camera: Floats
    objects: Floats = field(default_factory=lambda: np.zeros((0, OBJECT_COLUMNS)))
    graph: GraphArrays | None = None  # then the lattice gives only the table's size


@dataclass(frozen=True, eq=False)
class ParticlePosterior:
    """The particles under the answers so far, and the scenes sampled along their chains."""

    constants: PhotoConstants
    likelihoods: AnswerLikelihoods
    particles: tuple[Particle, ...]
    weights: Floats
    samples: WeightedSamples

    @property
    def effective_particles(self) -> float:
        """How many particles of equal weight these are worth."""
        return float(1 / (self.weights**2).sum())


def sample_prior(
    lattices: Sequence[FieldLattice],
    table_weights: Floats,
    camera_prior: CameraPrior,
    constants: PhotoConstants,
    settings: MrfSamplerSettings,
    rng: np.random.Generator,
    graph: GraphArrays | None = None,
) -> ParticlePosterior:
    """The prior, given only the table's outline and size: the consistent homographies of 5.1.3."""
    draw_count = CAMERA_DRAWS_PER_PARTICLE * settings.particles
    tables = rng.choice(len(lattices), draw_count, p=table_weights)
    sides = np.array([lattice.table_side for lattice in lattices])
    cameras = camera_prior.sample(rng, draw_count)
    draw_weights = scipy.special.softmax(table_log_likelihoods(sides[tables], cameras, constants))

    def burn_in(draw: int, chain_rng: np.random.Generator) -> Particle:
        table, camera = burn_in_pose(
            sides,
            table_weights,
            int(tables[draw]),
            cameras[draw],
            constants,
            POSE_BURN_IN_MOVES,
            chain_rng,
        )
        if graph is None:
            return Particle(lattices[table], camera)
        table_shape = TableShape(sides[table], sides[table])
        return Particle(lattices[table], camera, graph=graph.with_table(table_shape))

    chosen_draws = systematic_resample(draw_weights, settings.particles, rng)
    particles = map_on_threads(burn_in, chosen_draws, settings.threads, rng)
    return populate_tables(particles, constants, settings, rng)


def populate_tables(
    particles: Sequence[Particle],
    constants: PhotoConstants,
    settings: MrfSamplerSettings,
    rng: np.random.Generator,
) -> ParticlePosterior:
    """Put objects on the particles' empty tables, by running their chains with no answers."""
    no_answers = empty_likelihoods(len(constants.category_sizes))
    equal_weights = np.full(settings.particles, 1 / settings.particles)
    return _advance_particles(
        constants, no_answers, no_answers, particles, equal_weights, settings, rng
    )


def update_posterior(
    posterior: ParticlePosterior,
    likelihoods: AnswerLikelihoods,
    settings: MrfSamplerSettings,
    rng: np.random.Generator,
) -> ParticlePosterior:
    """The posterior under new likelihoods, with every chain going on from where it was."""
    particles = posterior.particles
    weights = posterior.weights
    if posterior.effective_particles < len(particles) / 2:
        particles = tuple(
            particles[index] for index in systematic_resample(weights, len(weights), rng)
        )
        weights = np.full(len(weights), 1 / len(weights))
    return _advance_particles(
        posterior.constants, posterior.likelihoods, likelihoods, particles, weights, settings, rng
    )


def systematic_resample(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Draw `count` indices in proportion to weights that sum to 1, with one random number."""
    points = (rng.random() + np.arange(count)) / count
    return np.minimum(np.searchsorted(np.cumsum(weights), points), len(weights) - 1)


def _advance_particles(
    constants: PhotoConstants,
    before: AnswerLikelihoods,
    after: AnswerLikelihoods,
    particles: Sequence[Particle],
    weights: Floats,
    settings: MrfSamplerSettings,
    rng: np.random.Generator,
) -> ParticlePosterior:
    """Anneal each particle from `before` to `after`, reweight it, and sample from its chain."""
    per_particle = settings.samples_per_particle

    def run(index: int, chain_rng: np.random.Generator) -> tuple[float, Floats, Floats, Ints]:
        particle = particles[index]
        return advance_particle(
            lattice=particle.lattice,
            constants=constants,
            before=before,
            after=after,
            camera=particle.camera,
            objects=particle.objects,
            level_count=settings.annealing_levels,
            rounds_per_level=settings.rounds_per_level,
            sample_count=per_particle,
            move_count=settings.moves_per_round,
            use_camera=True,
            rng=chain_rng,
            graph=particle.graph,
        )

    results = map_on_threads(run, range(len(particles)), settings.threads, rng)
    log_growths, cameras, objects, ends = zip(*results, strict=True)
    weights = scipy.special.softmax(np.log(np.maximum(weights, 1e-300)) + log_growths)
    object_counts = np.diff(ends, prepend=0).ravel()
    table_sides = [particle.lattice.table_side for particle in particles]
    samples = WeightedSamples(
        weights=np.repeat(weights / per_particle, per_particle),
        table_sides=np.repeat(table_sides, per_particle),
        cameras=np.vstack(cameras),
        objects=np.vstack(objects),
        object_starts=np.concatenate([[0], np.cumsum(object_counts)]),
    )
    last_samples = range(per_particle - 1, len(object_counts), per_particle)
    moved = tuple(
        replace(particle, camera=samples.cameras[last], objects=samples.sample_objects(last))
        for particle, last in zip(particles, last_samples, strict=True)
    )
    return ParticlePosterior(
        constants=constants, likelihoods=after, particles=moved, weights=weights, samples=samples
    )
