"""What the Model view shows, and the functions that work it out in the worker."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from epviewer.geometry.arrays import Floats
from epviewer.geometry.table_shape import TableShape
from epviewer.priors.graph import GraphPrior, sample_scene
from epviewer.priors.parameters import PriorParameters
from epviewer.priors.table_layout import TableLayout
from epviewer.pursuit.detector import RecipeDetector
from epviewer.records.dataset import Dataset
from epviewer.records.ground_truth import LabelMap
from epviewer.records.output_samples import DataModelSamples
from epviewer.util.errors import UserError
from epviewer.util.progress import ProgressCallback
from epviewer.util.text import format_list

TABLES_PER_ROW = 8  # tables of each kind
DEFAULT_TOP = TableShape(1.5, 1.5)


@dataclass(frozen=True, eq=False)
class ModelReport:
    priors: PriorParameters  # from which learning starts
    graph_history: list[GraphPrior]  # by iteration
    tables: dict[Path, TableLayout]
    link_probabilities: dict[Path, Floats]  # (children, parents)
    shown_tables: list[TableLayout]  # some of `tables`, and samples on tops like theirs
    samples_before: list[TableLayout]
    samples_after: list[TableLayout]
    notes: list[str]


def build_model_report(
    project: Path, priors: PriorParameters, seed: int, report: ProgressCallback
) -> ModelReport:
    from epviewer.inference.graph.learning import link_probabilities
    from epviewer.training.graph_fit import fit_graph

    rng = np.random.default_rng(seed)
    dataset = _dataset(project, report)
    chosen = dataset.select_for_training()
    fitted = fit_graph(chosen.photos, dataset.labels, priors, seed, report)
    start = fitted.iterates[0]
    end = fitted.iterates[-1]
    categories = priors.categories
    links = {}
    for number, (path, table) in enumerate(fitted.tables.items()):
        report("Inferring the links", number, len(fitted.tables))
        links[path] = link_probabilities(table, end, categories, rng)
    tables = list(fitted.tables.values())
    shuffled = [tables[number] for number in rng.permutation(len(tables))]
    own = sorted(shuffled, key=lambda table: not table.has_known_edges)[:TABLES_PER_ROW]
    tops = (
        [table.table_shape for table in own if table.has_known_edges] * TABLES_PER_ROW
        or [DEFAULT_TOP] * TABLES_PER_ROW
    )[:TABLES_PER_ROW]
    before, after = (
        [TableLayout.from_nodes(top, sample_scene(graph, categories, top, rng)) for top in tops]
        for graph in (start, end)
    )
    notes = [fitted.summary, *map(as_sentence, chosen.notes + fitted.notes), *chosen.problems]
    return ModelReport(
        fitted.priors, fitted.iterates, fitted.tables, links, own, before, after * bool(own), notes
    )


def compute_network_outputs(
    detector: RecipeDetector, project: Path, seed: int, report: ProgressCallback
) -> DataModelSamples:
    """`detector` is of the dissertation's recipe."""
    from epviewer.training.dissertation.output_samples import sample_network_outputs

    priors = detector.priors
    dataset = _dataset(project, report)
    label_map = LabelMap(priors.categories, priors.table_labels, dataset.labels)
    examples = [
        label_map.ground_truth(photo) for photo in dataset.select_unchanged(dataset.photos).photos
    ]
    examples = [
        example for example in examples if example.is_complete.all() and example.path.exists()
    ]
    if not examples:
        names = format_list(priors.category_names)
        raise UserError(f"the networks' outputs need a photo with complete labels for {names}")
    networks: Any = detector
    return sample_network_outputs(networks, examples, np.random.default_rng(seed), report)


def as_sentence(note: str) -> str:
    return f"{note[0].upper()}{note[1:]}."


def _dataset(project: Path, report: ProgressCallback) -> Dataset:
    """A project has no file until its first edit."""
    from epviewer.services.datasets import read_dataset

    return read_dataset(project, None, report) if project.exists() else Dataset(project)
