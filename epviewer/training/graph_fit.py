"""The stage that learns the attributed graph from the photos that can be laid flat."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import TypeVar

import numpy as np

from epviewer.inference.graph.learning import GraphEmResult, learn_graph
from epviewer.photos.decoder import read_header
from epviewer.priors.editing import add_missing_roots
from epviewer.priors.graph import GraphPrior, LinkPrior, RootPrior
from epviewer.priors.parameters import PriorParameters
from epviewer.priors.table_layout import TableLayout, extract_table_layout
from epviewer.records.ground_truth import LabelMap, unlabelled_categories
from epviewer.records.labels import Label, LabelledPhoto
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_count, format_list

SCARCE_COUNT = 10  # objects, below which the start counts for more than they do

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class FittedGraph:
    priors: PriorParameters
    tables: dict[Path, TableLayout]
    iterates: list[GraphPrior]  # by iteration
    notes: list[str]  # on what was left out, and what was too scarce
    inherits_fit: bool = False  # it keeps something that an earlier training learned

    @property
    def summary(self) -> str:
        if not self.tables:
            fate = "stays as it was learned before" if self.inherits_fit else "was set, not learned"
            return f"No photo could be laid flat, so the attributed graph {fate}."
        fitted = sum(table.is_fitted_to_objects for table in self.tables.values())
        return (
            f"The attributed graph was learned from {format_count(len(self.tables), 'photo')}: "
            f"{len(self.tables) - fitted} by stored homographies, and {fitted} by their plates."
        )


def fit_graph(
    photos: Sequence[LabelledPhoto],
    labels: Sequence[Label],
    priors: PriorParameters,
    seed: int,
    report: ProgressCallback,
    base: PriorParameters | None = None,
) -> FittedGraph:
    """Learning starts from the graph as it was set. The `base` gives what photos cannot teach."""
    priors = add_missing_roots(priors.before_learning)
    start = priors.graph
    earlier = _as_learned_by(base, start)
    tables, unlabelled, notes = _laid_flat(photos, labels, priors, report)
    if not tables:
        inherits = earlier != start
        if inherits:
            priors = replace(priors, graph=earlier, initial_graph=start)
        notes.append(
            "no photo is left for the graph, so it "
            + ("stays as it was learned before" if inherits else "is the one that was set")
        )
        return FittedGraph(priors, {}, [earlier], notes, inherits)

    rng = np.random.default_rng(seed)
    laid = list(tables.values())
    learned = learn_graph(laid, start, priors.categories, rng, report)
    evidence = _Evidence(
        # Without its parents' labels, a child looks as if it lay on its own.
        unknown={*unlabelled, *(link.child for link in start.links if link.parent in unlabelled)},
        present={
            priors.category_names[int(number)] for table in laid for number in table.objects[:, 0]
        },
        has_edges=any(table.has_known_edges for table in laid),
    )
    path = [evidence.taught(graph, start, earlier) for graph in learned.iterates]
    inherits = path[-1] != evidence.taught(learned.graph, start, start)

    if unlabelled:
        kept = format_list([name for name in priors.category_names if name in evidence.unknown])
        notes.append(
            f"no photo has complete labels for {format_list(unlabelled, 'or')}, "
            f"so the graph stays as it was for {kept}"
        )
    if not evidence.has_edges:
        notes.append(
            "no table has known edges, so the rates stay as they were; mark its corners or outline"
        )
    if scarce := _scarce(learned, priors, evidence.unknown):
        notes.append(f"too few to fit more than roughly: {format_list(scarce)}")
    priors = replace(priors, graph=path[-1], initial_graph=start)
    return FittedGraph(priors, tables, path, notes, inherits)


def _laid_flat(
    photos: Sequence[LabelledPhoto],
    labels: Sequence[Label],
    priors: PriorParameters,
    report: ProgressCallback,
) -> tuple[dict[Path, TableLayout], list[str], list[str]]:
    """The tables, the categories that no photo is labelled for, and notes on the other photos."""
    label_map = LabelMap(priors.categories, priors.table_labels, labels)
    examples = [label_map.ground_truth(photo) for photo in photos]
    unlabelled = unlabelled_categories(examples, len(priors.category_names))
    # Completeness is judged here, where such categories are not waited for.
    usable_labels = [*label_map.labels, *map(Label, priors.category_names)]
    tables = {}
    left_out = Counter[str]()
    for number, (photo, example) in enumerate(zip(photos, examples, strict=True)):
        report("Laying the photos flat", number, len(photos))
        if not (example.is_complete.any() and (example.is_complete | unlabelled).all()):
            left_out["its labels are not complete"] += 1
            continue
        try:
            focal = read_header(photo.path).focal
            table = extract_table_layout(
                replace(photo, unlabelled=()), usable_labels, priors, focal
            )
        except UserError:
            table = "it cannot be read"
        if isinstance(table, str):
            left_out[table] += 1
        else:
            tables[photo.path] = table
    notes = [
        f"the graph leaves out {format_count(count, 'photo')} where {why}"
        for why, count in left_out.most_common()
    ]
    return tables, list(compress(priors.category_names, unlabelled)), notes


def _as_learned_by(base: PriorParameters | None, start: GraphPrior) -> GraphPrior:
    """`start`, with what the base learned for each root and link that is still set the same."""
    if not (base and base.initial_graph):
        return start
    roots = dict(start.roots)
    for name, root in start.roots.items():
        if base.initial_graph.roots.get(name) == root:
            roots[name] = base.graph.roots.get(name, root)
    learned = {(link.parent, link.child): link for link in base.graph.links}
    links = [
        learned.get((link.parent, link.child), link) if link in base.initial_graph.links else link
        for link in start.links
    ]
    return GraphPrior(roots, tuple(links))


@dataclass(frozen=True)
class _Evidence:
    """What the photos can teach. A category that is labelled and absent teaches only its rarity."""

    unknown: set[str]  # categories of which the labels say nothing reliable
    present: set[str]  # categories that some table has
    has_edges: bool  # of some table, without which there is no area to count roots over

    def taught(self, learned: GraphPrior, start: GraphPrior, earlier: GraphPrior) -> GraphPrior:
        """`learned` where the photos had something to teach, and `earlier` elsewhere."""
        roots = {
            name: self._root(name, root, start.roots[name], earlier.roots[name])
            for name, root in learned.roots.items()
        }
        return GraphPrior(roots, tuple(map(self._link, learned.links, start.links, earlier.links)))

    def _root(
        self, name: str, learned: RootPrior, start: RootPrior, earlier: RootPrior
    ) -> RootPrior:
        if name in self.unknown:
            return earlier
        root = earlier
        if self.has_edges:
            root = replace(root, rate=learned.rate)
        if self.has_edges and name in self.present:
            root = replace(root, strip=learned.strip, inner_share=learned.inner_share)
        return replace(root, alignment=_seen(learned.alignment, start.alignment, earlier.alignment))

    def _link(self, learned: LinkPrior, start: LinkPrior, earlier: LinkPrior) -> LinkPrior:
        if learned.parent not in self.present or {learned.parent, learned.child} & self.unknown:
            return earlier
        return replace(
            learned,
            distance=_seen(learned.distance, start.distance, earlier.distance),
            bearings=_seen(learned.bearings, start.bearings, earlier.bearings),
            turn=_seen(learned.turn, start.turn, earlier.turn),
        )


def _seen(learned: T, start: T, earlier: T) -> T:
    """Learning gives back the start of a distribution of which it saw no sample."""
    return earlier if learned == start else learned


def _scarce(learned: GraphEmResult, priors: PriorParameters, unknown: Collection[str]) -> list[str]:
    counts = dict(zip(priors.category_names, learned.root_counts, strict=True))
    scarce = [
        f"{name} on its own ({counts[name]:.0f})"
        for name in priors.graph.roots
        if counts[name] < SCARCE_COUNT and name not in unknown
    ]
    for link, count in zip(priors.graph.links, learned.child_counts, strict=True):
        if count < SCARCE_COUNT and link.child not in unknown:
            scarce.append(f"{link.child} beside {link.parent} ({count:.0f})")
    return scarce
