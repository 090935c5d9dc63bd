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
from epviewer.geometry.tops import Top
from epviewer.inference.chain import advance
from epviewer.inference.compiled import CORES, on_threads
from epviewer.inference.graph.state import Graph
from epviewer.inference.samples import Samples
from epviewer.inference.state import COLUMNS, Evidence, Lattice, View, no_evidence
from epviewer.inference.table_fit import settle, table_log_likelihoods
from epviewer.priors.camera import CameraPrior

CAMERA_DRAWS = 300  # from the prior, for each particle
SETTLING_MOVES = 1000


@dataclass(frozen=True)
class Effort:
    """How much work an update does. It is counted, never timed, so one seed gives one run."""

    particles: int = 24
    stages: int = 3  # of annealing
    stage_rounds: int = 4
    samples: int = 14  # from each particle, one a round
    moves: int = 300  # a round
    threads: int = CORES  # the result does not depend on it


@dataclass(frozen=True, eq=False)
class Particle:
    lattice: Lattice
    camera: Floats
    objects: Floats = field(default_factory=lambda: np.zeros((0, COLUMNS)))
    graph: Graph | None = None  # then the lattice gives only the table's size


@dataclass(frozen=True, eq=False)
class Posterior:
    view: View
    evidence: Evidence
    particles: tuple[Particle, ...]
    weights: Floats
    samples: Samples

    @property
    def effective_particles(self) -> float:
        return float(1 / (self.weights**2).sum())


def start(
    lattices: Sequence[Lattice],
    table_weights: Floats,
    camera_prior: CameraPrior,
    view: View,
    effort: Effort,
    rng: np.random.Generator,
    graph: Graph | None = None,
) -> Posterior:
    """The prior, given only the table's outline and size: the consistent homographies of 5.1.3."""
    draws = CAMERA_DRAWS * effort.particles
    tables = rng.choice(len(lattices), draws, p=table_weights)
    sides = np.array([lattice.side for lattice in lattices])
    cameras = camera_prior.sample(rng, draws)
    fits = scipy.special.softmax(table_log_likelihoods(sides[tables], cameras, view))

    def settled(draw: int, own_rng: np.random.Generator) -> Particle:
        drawn = int(tables[draw]), cameras[draw]
        table, camera = settle(sides, table_weights, *drawn, view, SETTLING_MOVES, own_rng)
        return Particle(
            lattices[table], camera, graph=graph and graph.on(Top(sides[table], sides[table]))
        )

    chosen = systematic_draw(fits, effort.particles, rng)
    return start_from(on_threads(settled, chosen, effort.threads, rng), view, effort, rng)


def start_from(
    particles: Sequence[Particle], view: View, effort: Effort, rng: np.random.Generator
) -> Posterior:
    """Lay the particles' bare tables from their fields."""
    nothing = no_evidence(len(view.shapes))
    even = np.full(effort.particles, 1 / effort.particles)
    return _advanced(view, nothing, nothing, particles, even, effort, rng)


def update(
    posterior: Posterior, evidence: Evidence, effort: Effort, rng: np.random.Generator
) -> Posterior:
    """The posterior under new evidence, with every chain going on from where it was."""
    particles, weights = posterior.particles, posterior.weights
    if posterior.effective_particles < len(particles) / 2:
        particles = tuple(particles[i] for i in systematic_draw(weights, len(weights), rng))
        weights = np.full(len(weights), 1 / len(weights))
    return _advanced(posterior.view, posterior.evidence, evidence, particles, weights, effort, rng)


def systematic_draw(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    points = (rng.random() + np.arange(count)) / count
    return np.minimum(np.searchsorted(np.cumsum(weights), points), len(weights) - 1)


def _advanced(
    view: View,
    before: Evidence,
    after: Evidence,
    particles: Sequence[Particle],
    weights: Floats,
    effort: Effort,
    rng: np.random.Generator,
) -> Posterior:
    lengths = effort.stages, effort.stage_rounds, effort.samples, effort.moves

    def run(number: int, own_rng: np.random.Generator) -> tuple[float, Floats, Floats, Ints]:
        p = particles[number]
        return advance(
            p.lattice, view, before, after, p.camera, p.objects, *lengths, True, own_rng, p.graph
        )

    results = on_threads(run, range(len(particles)), effort.threads, rng)
    growths, cameras, objects, ends = zip(*results, strict=True)
    weights = scipy.special.softmax(np.log(np.maximum(weights, 1e-300)) + growths)
    counts = np.diff(ends, prepend=0).ravel()
    samples = Samples(
        np.repeat(weights / effort.samples, effort.samples),
        np.repeat([p.lattice.side for p in particles], effort.samples),
        np.vstack(cameras),
        np.vstack(objects),
        np.concatenate([[0], np.cumsum(counts)]),
    )
    lasts = range(effort.samples - 1, len(counts), effort.samples)
    moved = tuple(
        Particle(p.lattice, samples.cameras[last], samples.objects_of(last), p.graph)
        for p, last in zip(particles, lasts, strict=True)
    )
    return Posterior(view, after, moved, weights, samples)
