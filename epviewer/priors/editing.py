"""The categories and the master graph, in the terms in which a user changes them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from epviewer.priors.distributions import ScaledBeta, VonMises
from epviewer.priors.graph import GraphPrior, LinkPrior, RootPrior
from epviewer.priors.parameters import PriorParameters
from epviewer.records.labels import Category, label_key
from epviewer.util.errors import UserError

MAX_CATEGORIES = 8  # each one doubles the annoints
DEFAULT_SIZE_SPREAD = 0.17
_ANY_DIRECTION = VonMises(mean=0, concentration=0)
# What is new starts with no preference, and learns its own from labels.
DEFAULT_ROOT = RootPrior(rate=0.7, strip=0.15, inner_share=0.6, alignment=0)
DEFAULT_LINK = LinkPrior(
    parent="",
    child="",
    counts=(0.7, 0.2, 0.08, 0.02),
    distance=ScaledBeta(low=0, high=0.4, a=3, b=3),
    bearings=(_ANY_DIRECTION,),
    turn=_ANY_DIRECTION,
)


@dataclass(frozen=True)
class CategoryEntry:
    """One category as the user edits it."""

    category: Category
    children: tuple[str, ...]  # the categories that may be laid beside it
    previous_name: str | None = None  # its name before the edit; None if it is new


def category_entries(priors: PriorParameters) -> list[CategoryEntry]:
    """An entry for each category, as it stands before any edit."""
    entries = []
    for category in priors.categories:
        children = tuple(link.child for link in priors.graph.links if link.parent == category.name)
        entries.append(CategoryEntry(category, children, previous_name=category.name))
    return entries


def apply_category_edits(
    priors: PriorParameters, entries: Sequence[CategoryEntry]
) -> PriorParameters:
    """The priors with the edited categories. Raises UserError if the entries make no model.

    What is known of a root or a link is kept, through a change of name too.
    """
    if not 1 <= len(entries) <= MAX_CATEGORIES:
        raise UserError(f"a model has from 1 to {MAX_CATEGORIES} categories")
    index_by_key = _index_names(entries, priors.table_labels)
    graph = GraphPrior(
        roots=_edited_roots(priors.graph, entries),
        links=_edited_links(priors.graph, entries, index_by_key),
    )
    categories = tuple(entry.category for entry in entries)
    return add_missing_roots(replace(priors, categories=categories, graph=graph))


def add_missing_roots(priors: PriorParameters) -> PriorParameters:
    """Make a root of each category that is no root and no child, or it could never appear."""
    graph = priors.graph
    children = {link.child for link in graph.links}
    roots = dict(graph.roots)
    for name in priors.category_names:
        if name not in roots and name not in children:
            roots[name] = DEFAULT_ROOT
    return replace(priors, graph=replace(graph, roots=roots))


def _index_names(
    entries: Sequence[CategoryEntry], table_labels: Sequence[str]
) -> dict[str, int | None]:
    """From the key of each name, synonym and previous name to its entry, or None for the table.

    Raises UserError if a name or a synonym is empty or taken.
    """
    current: dict[str, int | None] = dict.fromkeys(map(label_key, table_labels))
    previous: dict[str, int | None] = {}
    for index, entry in enumerate(entries):
        for name in (entry.category.name, *entry.category.synonyms):
            key = label_key(name)
            if not key:
                raise UserError("every category needs a name")
            if current.setdefault(key, index) != index:
                raise UserError(f"{name} is the name of two things")
        if entry.previous_name:
            previous[label_key(entry.previous_name)] = index
    return previous | current


def _edited_roots(graph: GraphPrior, entries: Sequence[CategoryEntry]) -> dict[str, RootPrior]:
    """The old roots under their new names, and one for each new category."""
    roots = {}
    for entry in entries:
        if entry.previous_name is None:
            roots[entry.category.name] = DEFAULT_ROOT
        elif entry.previous_name in graph.roots:
            roots[entry.category.name] = graph.roots[entry.previous_name]
    return roots


def _edited_links(
    graph: GraphPrior, entries: Sequence[CategoryEntry], index_by_key: dict[str, int | None]
) -> tuple[LinkPrior, ...]:
    """A link to each entry's children: the old one if there was one, or else the default."""
    old_links = {(link.parent, link.child): link for link in graph.links}
    links = {}
    for parent in entries:
        parent_name = parent.category.name
        for typed_name in parent.children:
            index = index_by_key.get(label_key(typed_name))
            if index is None:
                raise UserError(f"{typed_name}, beside {parent_name}, is no category")
            child = entries[index]
            child_name = child.category.name
            previous_names = parent.previous_name or "", child.previous_name or ""
            link = old_links.get(previous_names, DEFAULT_LINK)
            links[parent_name, child_name] = replace(link, parent=parent_name, child=child_name)
    return tuple(links.values())
