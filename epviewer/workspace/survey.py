"""What the Model view shows, and the functions that work it out in the worker."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.tops import Top
from epviewer.priors.graph import GraphPrior, sample_scene
from epviewer.priors.laid import LaidTable
from epviewer.priors.parameters import PriorParameters
from epviewer.pursuit.detector import Detector
from epviewer.scene.dataset import Dataset
from epviewer.scene.errors import UserError
from epviewer.scene.examples import LabelMap
from epviewer.scene.outputs import Outputs
from epviewer.scene.progress import Report
from epviewer.scene.words import listed

SHOWN = 8  # tables of each kind
USUAL_TOP = Top(1.5, 1.5)


@dataclass(frozen=True, eq=False)
class Survey:
    priors: PriorParameters  # from which learning starts
    path: list[GraphPrior]  # by iteration
    tables: dict[Path, LaidTable]
    links: dict[Path, Floats]  # (children, parents)
    own: list[LaidTable]  # some of `tables`, and samples on tops like theirs
    before: list[LaidTable]
    after: list[LaidTable]
    notes: list[str]


def surveyed(project: Path, priors: PriorParameters, seed: int, report: Report) -> Survey:
    from epviewer.inference.graph.learning import link_chances
    from epviewer.training.graph import fit_graph

    rng = np.random.default_rng(seed)
    dataset = _dataset(project, report)
    chosen = dataset.for_training()
    fitted = fit_graph(chosen.photos, dataset.labels, priors, seed, report)
    start, end, categories, links = fitted.path[0], fitted.path[-1], priors.categories, {}
    for number, (path, table) in enumerate(fitted.tables.items()):
        report("Inferring the links", number, len(fitted.tables))
        links[path] = link_chances(table, end, categories, rng)
    tables = list(fitted.tables.values())
    shuffled = [tables[number] for number in rng.permutation(len(tables))]
    own = sorted(shuffled, key=lambda table: not table.edged)[:SHOWN]
    tops = ([table.top for table in own if table.edged] * SHOWN or [USUAL_TOP] * SHOWN)[:SHOWN]
    before, after = (
        [LaidTable.of_nodes(top, sample_scene(graph, categories, top, rng)) for top in tops]
        for graph in (start, end)
    )
    notes = [fitted.summary, *map(as_sentence, chosen.notes + fitted.notes), *chosen.problems]
    return Survey(
        fitted.priors, fitted.path, fitted.tables, links, own, before, after * bool(own), notes
    )


def outputs_on(detector: Detector, project: Path, seed: int, report: Report) -> Outputs:
    """`detector` is of the dissertation's recipe."""
    from epviewer.training.dissertation.outputs import sample_outputs

    priors = detector.priors
    dataset = _dataset(project, report)
    label_map = LabelMap(priors.categories, priors.table_labels, dataset.labels)
    examples = [label_map.example(photo) for photo in dataset.unchanged(dataset.photos).photos]
    examples = [example for example in examples if example.labelled.all() and example.path.exists()]
    if not examples:
        names = listed(priors.names)
        raise UserError(f"the networks' outputs need a photo with complete labels for {names}")
    networks: Any = detector
    return sample_outputs(networks, examples, np.random.default_rng(seed), report)


def as_sentence(note: str) -> str:
    return f"{note[0].upper()}{note[1:]}."


def _dataset(project: Path, report: Report) -> Dataset:
    """A project has no file until its first edit."""
    from epviewer.workspace.material import read_material

    return read_material(project, None, report) if project.exists() else Dataset(project)
