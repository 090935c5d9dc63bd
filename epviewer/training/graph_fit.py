"""The stage that learns the attributed graph from the photos whose tables can be rectified."""

from collections import defaultdict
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
from epviewer.util.text import format_count, format_list, summarise_lines

SCARCE_COUNT = 10  # objects, below which the starting values count for more than they do

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class FittedGraph:
    """The result of the graph stage."""

    priors: PriorParameters  # with the learned graph
    tables: dict[Path, TableLayout]  # what it was learned from, by photo
    iterates: list[GraphPrior]  # the graph at each iteration of EM
    notes: list[str]  # on what was left out, and what was too scarce
    inherits_fit: bool = False  # it keeps something that an earlier training learned

    @property
    def summary(self) -> str:
        """A sentence for the model card on what the graph was learned from."""
        if not self.tables:
            fate = "stays as it was learned before" if self.inherits_fit else "was set, not learned"
            return f"No photo could be laid flat, so the attributed graph {fate}."
        with_corners = sum(not table.is_fitted_to_objects for table in self.tables.values())
        return (
            f"The attributed graph was learned from {format_count(len(self.tables), 'photo')}, "
            f"{with_corners or 'none'} of them with marked corners."
        )


def fit_graph(
    photos: Sequence[LabelledPhoto],
    labels: Sequence[Label],
    priors: PriorParameters,
    seed: int,
    on_progress: ProgressCallback,
    base: PriorParameters | None = None,
) -> FittedGraph:
    """Learn the attributed graph from the layouts of the photos' tables (section 3.3).

    Learning starts from the graph as it was set. The `base` gives what the photos cannot teach.
    """
    priors = add_missing_roots(priors.before_learning)
    start = priors.graph
    earlier = _as_learned_by(base, start)
    tables, unlabelled, notes = _rectify_photos(photos, labels, priors, on_progress)
    if not tables:
        inherits_fit = earlier != start
        fate = "is the one that was set"
        if inherits_fit:
            priors = replace(priors, graph=earlier, initial_graph=start)
            fate = "stays as it was learned before"
        notes.append(f"no photo is left for the graph, so it {fate}")
        return FittedGraph(
            priors=priors, tables={}, iterates=[earlier], notes=notes, inherits_fit=inherits_fit
        )

    layouts = list(tables.values())
    rng = np.random.default_rng(seed)
    result = learn_graph(layouts, start, priors.categories, rng, on_progress)
    coverage = _PhotoCoverage.from_layouts(layouts, unlabelled, priors)
    iterates = [coverage.merge(graph, start, earlier) for graph in result.iterates]
    return FittedGraph(
        priors=replace(priors, graph=iterates[-1], initial_graph=start),
        tables=tables,
        iterates=iterates,
        notes=notes + _coverage_notes(coverage, unlabelled, result, priors),
        inherits_fit=iterates[-1] != coverage.merge(result.graph, start, earlier=start),
    )


def _rectify_photos(
    photos: Sequence[LabelledPhoto],
    labels: Sequence[Label],
    priors: PriorParameters,
    on_progress: ProgressCallback,
) -> tuple[dict[Path, TableLayout], list[str], list[str]]:
    """The tables' layouts, the categories that no photo is labelled for, and notes on the rest."""
    label_map = LabelMap(priors.categories, priors.table_labels, labels)
    examples = [label_map.ground_truth(photo) for photo in photos]
    is_unlabelled = unlabelled_categories(examples, len(priors.category_names))
    # Completeness is judged here, where such categories are not waited for.
    usable_labels = [*label_map.labels, *map(Label, priors.category_names)]
    tables = {}
    skipped_by_reason = defaultdict[str, list[str]](list)
    for index, (photo, example) in enumerate(zip(photos, examples, strict=True)):
        on_progress("Laying the photos flat", index, len(photos))
        if not (example.is_complete.any() and (example.is_complete | is_unlabelled).all()):
            skipped_by_reason["its labels are not complete"].append(photo.path.name)
            continue
        try:
            focal = read_header(photo.path).focal
            as_complete = replace(photo, unlabelled=())
            layout_or_reason = extract_table_layout(as_complete, usable_labels, priors, focal)
        except UserError:
            layout_or_reason = "it cannot be read"
        if isinstance(layout_or_reason, str):
            skipped_by_reason[layout_or_reason].append(photo.path.name)
        else:
            tables[photo.path] = layout_or_reason
    notes = [
        f"the graph leaves out {summarise_lines(names)}, where {reason}"
        for reason, names in skipped_by_reason.items()
    ]
    return tables, list(compress(priors.category_names, is_unlabelled)), notes


def _as_learned_by(base: PriorParameters | None, start: GraphPrior) -> GraphPrior:
    """`start`, with what the base learned for each root and link that is still set the same."""
    if not (base and base.initial_graph):
        return start
    roots = dict(start.roots)
    for name, root in start.roots.items():
        if base.initial_graph.roots.get(name) == root:
            roots[name] = base.graph.roots.get(name, root)
    learned_links = {(link.parent, link.child): link for link in base.graph.links}
    links = list(start.links)
    for index, link in enumerate(start.links):
        if link in base.initial_graph.links:
            links[index] = learned_links.get((link.parent, link.child), link)
    return GraphPrior(roots, tuple(links))


@dataclass(frozen=True)
class _PhotoCoverage:
    """What the photos can teach. A category that is labelled and absent teaches only its rarity."""

    unknown: set[str]  # categories of which the labels say nothing reliable
    present: set[str]  # categories that some table has
    has_edges: bool  # of some table, without which there is no area to count roots over

    @classmethod
    def from_layouts(
        cls, layouts: Sequence[TableLayout], unlabelled: Collection[str], priors: PriorParameters
    ) -> "_PhotoCoverage":
        # Without its parents' labels, a child looks as if it lay on its own.
        orphaned = {link.child for link in priors.graph.links if link.parent in unlabelled}
        categories = {int(category) for layout in layouts for category in layout.objects[:, 0]}
        return cls(
            unknown=set(unlabelled) | orphaned,
            present={priors.category_names[category] for category in categories},
            has_edges=any(layout.has_known_edges for layout in layouts),
        )

    def merge(self, learned: GraphPrior, start: GraphPrior, earlier: GraphPrior) -> GraphPrior:
        """`learned` where the photos had something to teach, and `earlier` elsewhere."""
        roots = {
            name: self._merge_root(name, root, start.roots[name], earlier.roots[name])
            for name, root in learned.roots.items()
        }
        links = tuple(map(self._merge_link, learned.links, start.links, earlier.links))
        return GraphPrior(roots, links)

    def _merge_root(
        self, name: str, learned: RootPrior, start: RootPrior, earlier: RootPrior
    ) -> RootPrior:
        if name in self.unknown:
            return earlier
        root = earlier
        if self.has_edges:
            root = replace(root, rate=learned.rate)
        if self.has_edges and name in self.present:
            root = replace(root, strip=learned.strip, inner_share=learned.inner_share)
        alignment = _learned_or_earlier(learned.alignment, start.alignment, earlier.alignment)
        return replace(root, alignment=alignment)

    def _merge_link(self, learned: LinkPrior, start: LinkPrior, earlier: LinkPrior) -> LinkPrior:
        if learned.parent not in self.present or {learned.parent, learned.child} & self.unknown:
            return earlier
        return replace(
            learned,
            distance=_learned_or_earlier(learned.distance, start.distance, earlier.distance),
            bearings=_learned_or_earlier(learned.bearings, start.bearings, earlier.bearings),
            turn=_learned_or_earlier(learned.turn, start.turn, earlier.turn),
        )


def _learned_or_earlier(learned: T, start: T, earlier: T) -> T:
    """Learning gives back the start of a distribution of which it saw no sample."""
    return earlier if learned == start else learned


def _coverage_notes(
    coverage: _PhotoCoverage,
    unlabelled: Sequence[str],
    result: GraphEmResult,
    priors: PriorParameters,
) -> list[str]:
    """What the user should hear of the parts of the graph that the photos could not teach."""
    notes = []
    if unlabelled:
        unchanged = [name for name in priors.category_names if name in coverage.unknown]
        notes.append(
            f"no photo has complete labels for {format_list(unlabelled, 'or')}, "
            f"so the graph stays as it was for {format_list(unchanged)}"
        )
    if not coverage.has_edges:
        notes.append(
            "no table has known edges, so the rates stay as they were; mark its corners or outline"
        )
    if scarce := _scarce_parts(result, priors, coverage.unknown):
        notes.append(f"too few to fit more than roughly: {format_list(scarce)}")
    return notes


def _scarce_parts(
    result: GraphEmResult, priors: PriorParameters, unknown: Collection[str]
) -> list[str]:
    """The roots and links that rest on few objects, each with its count."""
    root_counts = dict(zip(priors.category_names, result.root_counts, strict=True))
    scarce = [
        f"{name} on its own ({root_counts[name]:.0f})"
        for name in priors.graph.roots
        if root_counts[name] < SCARCE_COUNT and name not in unknown
    ]
    for link, count in zip(priors.graph.links, result.child_counts, strict=True):
        if count < SCARCE_COUNT and link.child not in unknown:
            scarce.append(f"{link.child} beside {link.parent} ({count:.0f})")
    return scarce
