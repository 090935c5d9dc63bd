"""The categories, and the priors over the camera, the table and what is laid on it."""

from dataclasses import dataclass, replace
from functools import cache

from epviewer.geometry.tops import Top
from epviewer.priors.camera import CameraPrior
from epviewer.priors.field import FieldLayout, field_layout, pair_reaches
from epviewer.priors.graph import GraphPrior
from epviewer.priors.table import TablePrior
from epviewer.scene.files import read_record, resource
from epviewer.scene.labels import Category, category_numbers, label_key
from epviewer.scene.stored_names import stored_as


@stored_as(
    "PriorParameters",
    categories="categories",
    table_labels="table_labels",
    camera="camera",
    table="table",
    graph="graph",
    look_alikes="look_alikes",
    set_graph="set_graph",
)
@dataclass(frozen=True)
class PriorParameters:
    categories: tuple[Category, ...]
    table_labels: tuple[str, ...]
    camera: CameraPrior
    table: TablePrior
    graph: GraphPrior
    look_alikes: tuple[str, ...] = ()  # what detectors take for one of the categories
    set_graph: GraphPrior | None = None  # where `graph` was learned, the one that it started from

    def __post_init__(self) -> None:
        linked = {name for link in self.graph.links for name in (link.parent, link.child)}
        if unknown := (linked | self.graph.roots.keys()) - set(self.names):
            raise ValueError(f"the graph names {', '.join(sorted(unknown))}, which is no category")

    @property
    def as_set(self) -> "PriorParameters":
        """Learning always starts from these, or it would count the same photos again."""
        return replace(self, graph=self.set_graph or self.graph, set_graph=None)

    @property
    def names(self) -> list[str]:
        return [category.name for category in self.categories]

    @property
    def words(self) -> list[tuple[str, ...]]:
        """What each category is called, and then what a table is."""
        return [*((c.name, *c.synonyms) for c in self.categories), self.table_labels]

    @property
    def rival_words(self) -> list[str]:
        """The look-alikes that are not themselves a category."""
        taken = category_numbers(self.categories)
        return [word for word in self.look_alikes if label_key(word) not in taken]

    def field_layout(self, top: Top) -> FieldLayout:
        return field_layout(top, len(self.categories), pair_reaches(self.graph, self.categories))


@cache
def shipped_priors() -> PriorParameters:
    return read_record(resource("priors.json"), PriorParameters)
