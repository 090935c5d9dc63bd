"""The categories, and the priors over the camera, the table and what is laid on it."""

from dataclasses import dataclass, replace
from functools import cache

from epviewer.geometry.table_shape import TableShape
from epviewer.priors.camera import CameraPrior
from epviewer.priors.field import FieldLayout, build_field_layout, pair_reaches
from epviewer.priors.graph import GraphPrior
from epviewer.priors.table import TablePrior
from epviewer.records.labels import Category, category_indices, label_key
from epviewer.util.files import read_json_record, resource_path
from epviewer.util.stored_names import stored_as


@stored_as(
    "PriorParameters",
    categories="categories",
    table_labels="table_labels",
    camera="camera",
    table="table",
    graph="graph",
    look_alikes="look_alikes",
    initial_graph="set_graph",
)
@dataclass(frozen=True)
class PriorParameters:
    categories: tuple[Category, ...]
    table_labels: tuple[str, ...]
    camera: CameraPrior
    table: TablePrior
    graph: GraphPrior
    look_alikes: tuple[str, ...] = ()  # what detectors take for one of the categories
    initial_graph: GraphPrior | None = (
        None  # where `graph` was learned, the one that it started from
    )

    def __post_init__(self) -> None:
        linked = {name for link in self.graph.links for name in (link.parent, link.child)}
        if unknown := (linked | self.graph.roots.keys()) - set(self.category_names):
            raise ValueError(f"the graph names {', '.join(sorted(unknown))}, which is no category")

    @property
    def before_learning(self) -> "PriorParameters":
        """Learning always starts from these, or it would count the same photos again."""
        return replace(self, graph=self.initial_graph or self.graph, initial_graph=None)

    @property
    def category_names(self) -> list[str]:
        return [category.name for category in self.categories]

    @property
    def vocabulary(self) -> list[tuple[str, ...]]:
        """What each category is called, and then what a table is."""
        return [*((c.name, *c.synonyms) for c in self.categories), self.table_labels]

    @property
    def distractor_names(self) -> list[str]:
        """The look-alikes that are not themselves a category."""
        taken = category_indices(self.categories)
        return [word for word in self.look_alikes if label_key(word) not in taken]

    def field_layout(self, top: TableShape) -> FieldLayout:
        return build_field_layout(
            top, len(self.categories), pair_reaches(self.graph, self.categories)
        )


@cache
def default_priors() -> PriorParameters:
    return read_json_record(resource_path("priors.json"), PriorParameters)
