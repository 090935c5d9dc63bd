"""The generative attributed graph (section 3.1), sampled from the top down (section 3.4.1)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.table_shape import TableShape
from epviewer.priors.distributions import ScaledBeta, VonMises
from epviewer.records.labels import Category
from epviewer.util.bounds import NonNegative, Proportion
from epviewer.util.stored_names import stored_as

GENERATIONS = 3
EDGE_ALIGNMENT_DISTANCE = 0.4  # metres: farther in than this, a root has no preferred direction
MIN_INNER_RADIUS = 0.03  # metres from the centre to the strip, below which a table is all strip
PLACEMENT_TRIES = 50  # after which a crowded table goes without the object

ObjectPose = tuple[float, float, float]  # x, y, angle


@stored_as("Root", rate="rate", strip="strip", inner_share="inner_share", alignment="alignment")
@dataclass(frozen=True)
class RootPrior:
    """How objects of a category appear on their own."""

    rate: NonNegative  # per square metre
    strip: NonNegative  # width in metres of the strip along the table's edge
    inner_share: Proportion  # the chance of lying inside that strip
    alignment: NonNegative  # von Mises concentration about pointing away from the edge


@stored_as(
    "Link",
    parent="parent",
    child="child",
    counts="counts",
    distance="distance",
    bearings="bearings",
    turn="turn",
)
@dataclass(frozen=True)
class LinkPrior:
    """An edge of the master graph."""

    parent: str
    child: str
    counts: tuple[NonNegative, ...]  # relative chances of 0, 1, 2, ... such children
    distance: ScaledBeta  # metres between the two centres
    bearings: tuple[VonMises, ...]  # an even mixture, from the direction that the parent faces
    turn: VonMises  # the child's direction, from the line that joins it to its parent

    def __post_init__(self) -> None:
        if not (self.counts and self.counts[0] > 0 and self.bearings):
            raise ValueError("a link needs a bearing, and counts of which the first is above zero")


@stored_as("GraphPrior", roots="roots", links="links")
@dataclass(frozen=True)
class GraphPrior:
    roots: dict[str, RootPrior]
    links: tuple[LinkPrior, ...]


class SceneNode(NamedTuple):
    category: int
    x: float
    y: float
    angle: float
    size: float  # relative to the category's typical size
    parent: int  # -1 for a root


def sample_scene(
    prior: GraphPrior, categories: Sequence[Category], top: TableShape, rng: np.random.Generator
) -> list[SceneNode]:
    """One table setting, parents before their children."""
    table = _Table(categories, top, rng)
    numbers = {category.name: number for number, category in enumerate(categories)}
    for name, root in prior.roots.items():
        for _ in range(rng.poisson(root.rate * top.area)):
            table.place(numbers[name], -1, partial(table.root_pose, root))
    first = 0
    for _ in range(GENERATIONS - 1):
        parents = range(first, len(table.nodes))
        first = len(table.nodes)
        for parent in parents:
            node = table.nodes[parent]
            for link in prior.links:
                if numbers[link.parent] == node.category:
                    for _ in range(
                        rng.multinomial(1, np.divide(link.counts, sum(link.counts))).argmax()
                    ):
                        table.place(
                            numbers[link.child], parent, partial(table.child_pose, link, node)
                        )
    return table.nodes


def objects_per_area(prior: GraphPrior, categories: Sequence[Category]) -> Floats:
    """The mean number of each category on a square metre."""
    names = [category.name for category in categories]
    generation = np.array([prior.roots[name].rate if name in prior.roots else 0 for name in names])
    offspring = np.zeros((len(names),) * 2)
    total = generation
    for link in prior.links:
        mean = np.average(range(len(link.counts)), weights=link.counts)
        offspring[names.index(link.parent), names.index(link.child)] += mean
    for _ in range(GENERATIONS - 1):
        total = total + (generation := generation @ offspring)
    return total


class _Table:
    """A table being laid."""

    def __init__(
        self, categories: Sequence[Category], top: TableShape, rng: np.random.Generator
    ) -> None:
        self.nodes: list[SceneNode] = []
        self._categories = categories
        self._top = top
        self._rng = rng
        self._footprints: list[tuple[float, float, float]] = []  # of the upright objects

    def place(self, number: int, parent: int, draw_pose: Callable[[], ObjectPose]) -> None:
        category = self._categories[number]
        size = math.exp(self._rng.logistic(0, category.size_spread))
        radius = size * category.length / 2
        for _ in range(PLACEMENT_TRIES):
            x, y, angle = draw_pose()
            if self._top.nearest_edge(x, y)[0] <= 0:
                continue
            if category.upright:
                if any(math.hypot(x - u, y - v) < radius + r for u, v, r in self._footprints):
                    continue
                self._footprints.append((x, y, radius))
            self.nodes.append(SceneNode(number, x, y, angle, size, parent))
            return

    def root_pose(self, root: RootPrior) -> ObjectPose:
        """Uniform within the strip along the edge, or within the rest."""
        inner = self._rng.random() < root.inner_share
        undivided = (
            not 0 < root.strip < min(self._top.length, self._top.width) / 2 - MIN_INNER_RADIUS
        )
        while True:
            x = self._top.length / 2 * (2 * self._rng.random() - 1)
            y = self._top.width / 2 * (2 * self._rng.random() - 1)
            distance, inward = self._top.nearest_edge(x, y)
            if distance >= 0 and (undivided or (distance >= root.strip) == inner):
                return (
                    x,
                    y,
                    self._rng.vonmises(
                        inward, root.alignment * (distance <= EDGE_ALIGNMENT_DISTANCE)
                    ),
                )

    def child_pose(self, link: LinkPrior, parent: SceneNode) -> ObjectPose:
        kind = self._categories[parent.category]
        # A round object has no direction of its own, so it faces away from its diner.
        round_parent = kind.length == kind.width
        facing = self._top.nearest_edge(parent.x, parent.y)[1] if round_parent else parent.angle
        side = link.bearings[int(self._rng.random() * len(link.bearings))]
        bearing = facing + float(side.sample(self._rng, 1)[0])
        distance = float(link.distance.sample(self._rng, 1)[0])
        x, y = parent.x + distance * math.cos(bearing), parent.y + distance * math.sin(bearing)
        return x, y, bearing + float(link.turn.sample(self._rng, 1)[0])
