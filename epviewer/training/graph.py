"""The stage that learns the attributed graph from the photos that can be laid flat."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from epviewer.inference.graph.learning import learn_graph
from epviewer.priors.editing import with_every_category
from epviewer.priors.graph import GraphPrior
from epviewer.priors.laid import LaidTable, laid_table
from epviewer.priors.parameters import PriorParameters
from epviewer.scene.errors import UserError
from epviewer.scene.labels import Label, LabelledPhoto
from epviewer.scene.photo import read_header
from epviewer.scene.progress import Report
from epviewer.scene.words import counted, listed

FEW = 10  # objects, below which the start counts for more than they do
KEPT_APART = "val", "valid", "validation", "test"  # splits


@dataclass(frozen=True, eq=False)
class FittedGraph:
    priors: PriorParameters
    tables: dict[Path, LaidTable]
    path: list[GraphPrior]  # by iteration
    notes: list[str]  # on what was left out, and what was too scarce

    @property
    def summary(self) -> str:
        if not self.tables:
            return "No photo could be laid flat, so the attributed graph was set, not learned."
        fitted = sum(table.fitted for table in self.tables.values())
        return (
            f"The attributed graph was learned from {counted(len(self.tables), 'photo')}: "
            f"{len(self.tables) - fitted} by stored homographies, and {fitted} by their plates."
        )


def for_training(photos: Sequence[LabelledPhoto]) -> list[LabelledPhoto]:
    return [photo for photo in photos if photo.split.casefold() not in KEPT_APART]


def fit_graph(
    photos: Sequence[LabelledPhoto],
    labels: Sequence[Label],
    priors: PriorParameters,
    seed: int,
    report: Report,
) -> FittedGraph:
    priors, tables, left_out = with_every_category(priors.as_set), {}, Counter[str]()
    for number, photo in enumerate(photos):
        report("Laying the photos flat", number, len(photos))
        try:
            table = laid_table(photo, labels, priors, read_header(photo.path).focal)
        except UserError:
            table = "it cannot be read"
        if isinstance(table, str):
            left_out[table] += 1
        else:
            tables[photo.path] = table
    notes = [
        f"the graph leaves out {counted(n, 'photo')} where {why}"
        for why, n in left_out.most_common()
    ]
    if not tables:
        notes.append("no photo is left for the graph, so it stays as it was set")
        return FittedGraph(priors, {}, [priors.graph], notes)

    rng = np.random.default_rng(seed)
    learned = learn_graph(list(tables.values()), priors.graph, priors.categories, rng, report)
    roots = dict(zip(priors.names, learned.roots, strict=True))
    links = zip(priors.graph.links, learned.children, strict=True)
    scarce = [
        f"{name} on its own ({roots[name]:.0f})" for name in priors.graph.roots if roots[name] < FEW
    ]
    scarce += [
        f"{link.child} beside {link.parent} ({count:.0f})" for link, count in links if count < FEW
    ]
    if not any(table.edged for table in tables.values()):
        notes.append(
            "no table has known edges, so the rates stay as they were; mark its corners or outline"
        )
    if scarce:
        notes.append(f"too few to fit more than roughly: {listed(scarce)}")
    return FittedGraph(
        replace(priors, graph=learned.graph, set_graph=priors.graph), tables, learned.path, notes
    )
