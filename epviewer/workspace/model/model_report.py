"""What the Model view shows, and the functions that work it out in the worker."""

from dataclasses import dataclass
from itertools import cycle, islice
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
DEFAULT_TOP = TableShape(1.5, 1.5)  # metres; for the samples, where no table's edges are known


@dataclass(frozen=True, eq=False)
class ModelReport:
    """What the attributed graph learns from a project's tables (section 3.3)."""

    priors: PriorParameters  # from which learning starts
    graph_history: list[GraphPrior]  # by iteration
    tables: dict[Path, TableLayout]
    link_probabilities: dict[Path, Floats]  # (children, parents)
    shown_tables: list[TableLayout]  # some of `tables`
    samples_before: list[TableLayout]  # from the graph before learning, on tops like theirs
    samples_after: list[TableLayout]
    notes: list[str]


def build_model_report(
    project: Path, priors: PriorParameters, seed: int, on_progress: ProgressCallback
) -> ModelReport:
    """Fit the graph to a project's tables, and sample from it before and after."""
    from epviewer.inference.graph.learning import link_probabilities
    from epviewer.training.graph_fit import fit_graph

    rng = np.random.default_rng(seed)
    dataset = _read_project(project, on_progress)
    selection = dataset.select_for_training()
    fitted = fit_graph(selection.photos, dataset.labels, priors, seed, on_progress)
    first_graph = fitted.iterates[0]
    last_graph = fitted.iterates[-1]
    categories = priors.categories
    links = {}
    for index, (path, table) in enumerate(fitted.tables.items()):
        on_progress("Inferring the links", index, len(fitted.tables))
        links[path] = link_probabilities(table, last_graph, categories, rng)
    tables = list(fitted.tables.values())
    shuffled = [tables[index] for index in rng.permutation(len(tables))]
    shown_tables = sorted(shuffled, key=lambda table: not table.has_known_edges)[:TABLES_PER_ROW]
    known_shapes = [table.table_shape for table in shown_tables if table.has_known_edges]
    table_shapes = list(islice(cycle(known_shapes or [DEFAULT_TOP]), TABLES_PER_ROW))

    def sample_layouts(graph: GraphPrior) -> list[TableLayout]:
        return [
            TableLayout.from_nodes(table_shape, sample_scene(graph, categories, table_shape, rng))
            for table_shape in table_shapes
        ]

    samples_before = sample_layouts(first_graph)
    samples_after = sample_layouts(last_graph) if shown_tables else []
    sentences = [as_sentence(note) for note in selection.notes + fitted.notes]
    return ModelReport(
        priors=fitted.priors,
        graph_history=fitted.iterates,
        tables=fitted.tables,
        link_probabilities=links,
        shown_tables=shown_tables,
        samples_before=samples_before,
        samples_after=samples_after,
        notes=[fitted.summary, *sentences, *selection.problems],
    )


def compute_network_outputs(
    detector: RecipeDetector, project: Path, seed: int, on_progress: ProgressCallback
) -> DataModelSamples:
    """Sample what the patch heads say of a project's photos. The detector must have such heads."""
    from epviewer.training.output_samples import sample_network_outputs

    priors = detector.priors
    dataset = _read_project(project, on_progress)
    label_map = LabelMap(priors.categories, priors.table_labels, dataset.labels)
    ground_truths = []
    for photo in dataset.select_unchanged(dataset.photos).photos:
        ground_truth = label_map.ground_truth(photo)
        if ground_truth.is_complete.all() and ground_truth.path.exists():
            ground_truths.append(ground_truth)
    if not ground_truths:
        names = format_list(priors.category_names)
        raise UserError(f"the networks' outputs need a photo with complete labels for {names}")
    patch_heads_detector: Any = detector
    return sample_network_outputs(
        patch_heads_detector, ground_truths, np.random.default_rng(seed), on_progress
    )


def as_sentence(note: str) -> str:
    """A note with a capital letter and a full stop."""
    return f"{note[0].upper()}{note[1:]}."


def _read_project(project: Path, on_progress: ProgressCallback) -> Dataset:
    """The project's labels. It has no file, and so none, until its first edit."""
    from epviewer.services.datasets import read_dataset

    return read_dataset(project, None, on_progress) if project.exists() else Dataset(project)
