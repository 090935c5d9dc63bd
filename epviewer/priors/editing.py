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
# What is new starts with no preference, and learns its own from labels.
DEFAULT_ROOT = RootPrior(0.7, 0.15, 0.6, 0)
DEFAULT_LINK = LinkPrior(
    "", "", (0.7, 0.2, 0.08, 0.02), ScaledBeta(0, 0.4, 3, 3), (VonMises(0, 0),), VonMises(0, 0)
)


@dataclass(frozen=True)
class CategoryEntry:
    category: Category
    children: tuple[str, ...]  # the categories that may be laid beside it
    previous_name: str | None = None  # its name before the edit


def category_entries(priors: PriorParameters) -> list[CategoryEntry]:
    links = priors.graph.links
    return [
        CategoryEntry(
            category, tuple(k.child for k in links if k.parent == category.name), category.name
        )
        for category in priors.categories
    ]


def apply_category_edits(
    priors: PriorParameters, entries: Sequence[CategoryEntry]
) -> PriorParameters:
    """What is known of a root or a link is kept, through a change of name too."""
    if not 1 <= len(entries) <= MAX_CATEGORIES:
        raise UserError(f"a model has from 1 to {MAX_CATEGORIES} categories")
    owners = dict.fromkeys(map(label_key, priors.table_labels), -1)
    for number, entry in enumerate(entries):
        for word in (entry.category.name, *entry.category.synonyms):
            if not label_key(word):
                raise UserError("every category needs a name")
            if owners.setdefault(label_key(word), number) != number:
                raise UserError(f"{word} is the name of two things")
    renamed = {
        label_key(entry.previous_name): number
        for number, entry in enumerate(entries)
        if entry.previous_name
    }
    known = {(k.parent, k.child): k for k in priors.graph.links}
    links = {}
    for entry in entries:
        for word in entry.children:
            if (number := (renamed | owners).get(label_key(word), -1)) < 0:
                raise UserError(f"{word}, beside {entry.category.name}, is no category")
            ends = entry.category.name, entries[number].category.name
            link = known.get(
                (entry.previous_name or "", entries[number].previous_name or ""), DEFAULT_LINK
            )
            links[ends] = replace(link, parent=ends[0], child=ends[1])
    old = priors.graph.roots
    roots = {
        e.category.name: old.get(e.previous_name or "", DEFAULT_ROOT)
        for e in entries
        if e.previous_name in (*old, None)
    }
    categories = tuple(entry.category for entry in entries)
    graph = GraphPrior(roots, tuple(links.values()))
    return add_missing_roots(replace(priors, categories=categories, graph=graph))


def add_missing_roots(priors: PriorParameters) -> PriorParameters:
    """One that the graph does not name could never be on a table, so it becomes a root."""
    graph = priors.graph
    named = {*graph.roots, *(link.child for link in graph.links)}
    roots = graph.roots | {
        name: DEFAULT_ROOT for name in priors.category_names if name not in named
    }
    return replace(priors, graph=replace(graph, roots=roots))
