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
from epviewer.scene.errors import UserError
from epviewer.scene.examples import as_example
from epviewer.scene.outputs import Outputs
from epviewer.scene.progress import Report
from epviewer.training.request import Request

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
    from epviewer.training.graph import fit_graph, for_training
    from epviewer.workspace.material import read_material

    rng, found = (
        np.random.default_rng(seed),
        project.exists() and read_material(project, None, report),
    )
    photos, labels = (for_training(found.photos), found.labels) if found else ([], [])
    fitted = fit_graph(photos, labels, priors, seed, report)
    start, end, categories, links = fitted.path[0], fitted.path[-1], priors.categories, {}
    for number, (path, table) in enumerate(fitted.tables.items()):
        report("Inferring the links", number, len(fitted.tables))
        links[path] = link_chances(table, end, categories, rng)
    tables = list(fitted.tables.values())
    own = sorted((tables[n] for n in rng.permutation(len(tables))), key=lambda t: not t.edged)[
        :SHOWN
    ]
    tops = ([table.top for table in own if table.edged] * SHOWN or [USUAL_TOP] * SHOWN)[:SHOWN]
    before, after = (
        [LaidTable.of_nodes(top, sample_scene(graph, categories, top, rng)) for top in tops]
        for graph in (start, end)
    )
    notes = [fitted.summary, *(f"{note[0].upper()}{note[1:]}." for note in fitted.notes)]
    return Survey(
        fitted.priors, fitted.path, fitted.tables, links, own, before, after * bool(own), notes
    )


def outputs_on(detector: Detector, project: Path, seed: int, report: Report) -> Outputs:
    """`detector` is of the dissertation's recipe."""
    from epviewer.training.dissertation.outputs import sample_outputs
    from epviewer.workspace.material import read_material

    priors, found = detector.priors, project.exists() and read_material(project, None, report)
    examples = (
        [as_example(p, priors.categories, priors.table_labels, found.labels) for p in found.photos]
        if found
        else []
    )
    if not (
        examples := [
            example for example in examples if example.labelled.all() and example.path.exists()
        ]
    ):
        raise UserError("the networks' outputs need a photo whose labels are complete")
    networks: Any = detector
    return sample_outputs(networks, examples, np.random.default_rng(seed), report)


def trained(request: Request, report: Report) -> list[str]:
    """Returns what the user should know."""
    from epviewer.training.pipeline import train_model
    from epviewer.workspace.material import read_material

    found = read_material(request.labels, None, report)
    notes = [*found.problems]
    train_model(request, found.photos, found.labels, report, notes.append)
    return [note.removeprefix(f"{request.labels}: ") for note in notes]
