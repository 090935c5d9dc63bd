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
    """What a model assumes of a scene before it has seen the photo."""

    categories: tuple[Category, ...]
    table_labels: tuple[str, ...]
    camera: CameraPrior
    table: TablePrior
    graph: GraphPrior
    look_alikes: tuple[str, ...] = ()  # what detectors take for one of the categories
    initial_graph: GraphPrior | None = None  # if `graph` was learned, the one that it started from

    def __post_init__(self) -> None:
        linked = {name for link in self.graph.links for name in (link.parent, link.child)}
        unknown = (linked | self.graph.roots.keys()) - set(self.category_names)
        if unknown:
            raise ValueError(f"the graph names {', '.join(sorted(unknown))}, which is no category")

    @property
    def before_learning(self) -> "PriorParameters":
        """These priors with the graph as it was before any learning.

        Learning always starts from them, or it would count the same photos again.
        """
        return replace(self, graph=self.initial_graph or self.graph, initial_graph=None)

    @property
    def category_names(self) -> list[str]:
        return [category.name for category in self.categories]

    @property
    def vocabulary(self) -> list[tuple[str, ...]]:
        """What each category is called, and then what a table is."""
        names = [(category.name, *category.synonyms) for category in self.categories]
        return [*names, self.table_labels]

    @property
    def distractor_names(self) -> list[str]:
        """The look-alikes that are not themselves a category."""
        taken = category_indices(self.categories)
        return [name for name in self.look_alikes if label_key(name) not in taken]

    def field_layout(self, table_shape: TableShape) -> FieldLayout:
        """The layout of the Markov random field (chapter 4) on a table of this shape."""
        reaches = pair_reaches(self.graph, self.categories)
        return build_field_layout(table_shape, len(self.categories), reaches)


@cache
def default_priors() -> PriorParameters:
    """The priors that ship with epviewer."""
    return read_json_record(resource_path("priors.json"), PriorParameters)
