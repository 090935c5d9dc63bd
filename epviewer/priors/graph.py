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

GENERATIONS = 3  # roots, their children and their grandchildren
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
    inner_share: Proportion  # the probability of lying farther in than that strip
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
    counts: tuple[NonNegative, ...]  # relative probabilities of 0, 1, 2, ... such children
    distance: ScaledBeta  # metres between the two centres
    bearings: tuple[VonMises, ...]  # an even mixture, from the direction that the parent faces
    turn: VonMises  # the child's direction, from the line that joins it to its parent

    def __post_init__(self) -> None:
        if not (self.counts and self.counts[0] > 0 and self.bearings):
            raise ValueError("a link needs a bearing, and counts of which the first is above zero")


@stored_as("GraphPrior", roots="roots", links="links")
@dataclass(frozen=True)
class GraphPrior:
    """The master graph: how each category appears on its own, and which beget which."""

    roots: dict[str, RootPrior]
    links: tuple[LinkPrior, ...]


class SceneNode(NamedTuple):
    """An object in a sampled scene. Its position is in metres from the table's centre."""

    category: int
    x: float
    y: float
    angle: float
    size: float  # relative to the category's typical size
    parent: int  # its parent's index in the scene, or -1 for a root


def sample_scene(
    prior: GraphPrior,
    categories: Sequence[Category],
    table_shape: TableShape,
    rng: np.random.Generator,
) -> list[SceneNode]:
    """One table setting, parents before their children."""
    builder = _SceneBuilder(categories, table_shape, rng)
    indices = {category.name: index for index, category in enumerate(categories)}
    for name, root in prior.roots.items():
        for _ in range(rng.poisson(root.rate * table_shape.area)):
            builder.place(indices[name], -1, partial(builder.root_pose, root))
    generation_start = 0
    for _ in range(GENERATIONS - 1):
        parents = range(generation_start, len(builder.nodes))
        generation_start = len(builder.nodes)
        for parent in parents:
            for link in prior.links:
                if indices[link.parent] == builder.nodes[parent].category:
                    builder.place_children(link, parent, indices[link.child])
    return builder.nodes


def objects_per_area(prior: GraphPrior, categories: Sequence[Category]) -> Floats:
    """The mean number of each category on a square metre."""
    names = [category.name for category in categories]
    generation = np.array([prior.roots[name].rate if name in prior.roots else 0 for name in names])
    offspring = np.zeros((len(names), len(names)))
    total = generation
    for link in prior.links:
        mean = np.average(range(len(link.counts)), weights=link.counts)
        offspring[names.index(link.parent), names.index(link.child)] += mean
    for _ in range(GENERATIONS - 1):
        generation = generation @ offspring
        total = total + generation
    return total


class _SceneBuilder:
    """A table that is being populated, one object at a time."""

    def __init__(
        self, categories: Sequence[Category], table_shape: TableShape, rng: np.random.Generator
    ) -> None:
        self.nodes: list[SceneNode] = []
        self._categories = categories
        self._table_shape = table_shape
        self._rng = rng
        self._footprints: list[tuple[float, float, float]] = []  # x, y, radius of uprights

    def place(self, category_index: int, parent: int, draw_pose: Callable[[], ObjectPose]) -> None:
        """Add an object at the first pose that is on the table and, if upright, hits no other."""
        category = self._categories[category_index]
        size = math.exp(self._rng.logistic(0, category.size_spread))
        radius = size * category.length / 2
        for _ in range(PLACEMENT_TRIES):
            x, y, angle = draw_pose()
            if self._table_shape.nearest_edge(x, y)[0] <= 0:
                continue
            if category.upright:
                if any(
                    math.hypot(x - other_x, y - other_y) < radius + other_radius
                    for other_x, other_y, other_radius in self._footprints
                ):
                    continue
                self._footprints.append((x, y, radius))
            self.nodes.append(
                SceneNode(category=category_index, x=x, y=y, angle=angle, size=size, parent=parent)
            )
            return

    def place_children(self, link: LinkPrior, parent: int, category_index: int) -> None:
        """Draw how many children a parent has by one link, and place them."""
        probabilities = np.divide(link.counts, sum(link.counts))
        for _ in range(self._rng.multinomial(1, probabilities).argmax()):
            self.place(category_index, parent, partial(self.child_pose, link, self.nodes[parent]))

    def root_pose(self, root: RootPrior) -> ObjectPose:
        """Draw a pose that is uniform within the strip along the edge, or within the rest."""
        shape = self._table_shape
        is_inner = self._rng.random() < root.inner_share
        is_divided = 0 < root.strip < min(shape.length, shape.width) / 2 - MIN_INNER_RADIUS
        while True:
            x = shape.length / 2 * (2 * self._rng.random() - 1)
            y = shape.width / 2 * (2 * self._rng.random() - 1)
            inset, inward = shape.nearest_edge(x, y)
            if inset >= 0 and (not is_divided or (inset >= root.strip) == is_inner):
                concentration = root.alignment if inset <= EDGE_ALIGNMENT_DISTANCE else 0.0
                return x, y, self._rng.vonmises(inward, concentration)

    def child_pose(self, link: LinkPrior, parent: SceneNode) -> ObjectPose:
        """Draw a pose relative to a parent. It may be off the table."""
        parent_category = self._categories[parent.category]
        facing = parent.angle
        if parent_category.length == parent_category.width:
            # A round object has no direction of its own, so it faces away from its diner.
            _, facing = self._table_shape.nearest_edge(parent.x, parent.y)
        component = link.bearings[int(self._rng.random() * len(link.bearings))]
        bearing = facing + float(component.sample(self._rng, 1)[0])
        distance = float(link.distance.sample(self._rng, 1)[0])
        x, y = parent.x + distance * math.cos(bearing), parent.y + distance * math.sin(bearing)
        return x, y, bearing + float(link.turn.sample(self._rng, 1)[0])
