"""The categories and the master graph, in the terms in which a user changes them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from epviewer.priors.distributions import ScaledBeta, VonMises
from epviewer.priors.graph import GraphPrior, Link, Root
from epviewer.priors.parameters import PriorParameters
from epviewer.scene.errors import UserError
from epviewer.scene.labels import Category, label_key

MOST_CATEGORIES = 8  # each one doubles the annoints
USUAL_SPREAD = 0.17
# What is new starts with no preference, and learns its own from labels.
NEW_ROOT = Root(0.7, 0.15, 0.6, 0)
NEW_LINK = Link(
    "", "", (0.7, 0.2, 0.08, 0.02), ScaledBeta(0, 0.4, 3, 3), (VonMises(0, 0),), VonMises(0, 0)
)


@dataclass(frozen=True)
class Entry:
    category: Category
    children: tuple[str, ...]  # the categories that may be laid beside it
    was: str | None = None  # its name before the edit


def entries_of(priors: PriorParameters) -> list[Entry]:
    links = priors.graph.links
    return [
        Entry(category, tuple(k.child for k in links if k.parent == category.name), category.name)
        for category in priors.categories
    ]


def edited(priors: PriorParameters, entries: Sequence[Entry]) -> PriorParameters:
    """What is known of a root or a link is kept, through a change of name too."""
    if not 1 <= len(entries) <= MOST_CATEGORIES:
        raise UserError(f"a model has from 1 to {MOST_CATEGORIES} categories")
    owners = dict.fromkeys(map(label_key, priors.table_labels), -1)
    for number, entry in enumerate(entries):
        for word in (entry.category.name, *entry.category.synonyms):
            if not label_key(word):
                raise UserError("every category needs a name")
            if owners.setdefault(label_key(word), number) != number:
                raise UserError(f"{word} is the name of two things")
    renamed = {label_key(entry.was): number for number, entry in enumerate(entries) if entry.was}
    known, links = {(k.parent, k.child): k for k in priors.graph.links}, {}
    for entry in entries:
        for word in entry.children:
            if (number := (renamed | owners).get(label_key(word), -1)) < 0:
                raise UserError(f"{word}, beside {entry.category.name}, is no category")
            ends = entry.category.name, entries[number].category.name
            link = known.get((entry.was or "", entries[number].was or ""), NEW_LINK)
            links[ends] = replace(link, parent=ends[0], child=ends[1])
    old = priors.graph.roots
    roots = {
        e.category.name: old.get(e.was or "", NEW_ROOT) for e in entries if e.was in (*old, None)
    }
    categories = tuple(entry.category for entry in entries)
    graph = GraphPrior(roots, tuple(links.values()))
    return with_every_category(replace(priors, categories=categories, graph=graph))


def with_every_category(priors: PriorParameters) -> PriorParameters:
    """One that the graph does not name could never be on a table, so it becomes a root."""
    graph = priors.graph
    named = {*graph.roots, *(link.child for link in graph.links)}
    roots = graph.roots | {name: NEW_ROOT for name in priors.names if name not in named}
    return replace(priors, graph=replace(graph, roots=roots))
