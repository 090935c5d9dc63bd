"""The dissertation recipe's part of a model card."""

from collections.abc import Mapping, Sequence

import numpy as np

from epviewer.networks.patch_heads.trunks import TRUNKS
from epviewer.pursuit.dissertation.model import DissertationManifest
from epviewer.pursuit.recipe_spec import TrainingStage
from epviewer.records.ground_truth import GroundTruth, object_counts
from epviewer.training.model_card import markdown_table


def describe_fit(
    manifest: DissertationManifest,
    stages: Sequence[TrainingStage],
    head_examples: Sequence[GroundTruth],
    held_out: Sequence[GroundTruth],
    patch_count: int,
    precisions: Mapping[float, Sequence[float]],
) -> str:
    """Markdown on the `stages` that were fitted.

    `precisions` has the average precisions of `ep` and `all`, by the overlap exponent tried.
    """
    trunk = TRUNKS[manifest.trunk]
    paragraphs = []
    if held_out:
        rows = [
            ["Heads", len(head_examples), *object_counts(head_examples)],
            ["Data models (held out from the heads)", len(held_out), *object_counts(held_out)],
        ]
        paragraphs.append(markdown_table(["part", "photos", *manifest.priors.category_names], rows))
    if TrainingStage.HEADS in stages:
        paragraphs.append(f"""\
CatNet, ScaleNet and TableNet are heads fitted to {patch_count:,} patches, on the frozen trunk
`timm/{trunk.timm_name}` at {trunk.input_size} pixels. The trunk is not in this folder: it is
downloaded on first use, under its own licence.""")
    if TrainingStage.CALIBRATION in stages:
        best_exponent = manifest.data_models.discount.overlap_exponent
        trials = [[exponent, *np.round(values, 3)] for exponent, values in precisions.items()]
        paragraphs.append(f"""\
The overlap discount is {best_exponent}, the best of these on the held-out
photos (average precision by the cell measure, all categories ranked together, short chains):

{markdown_table(["exponent", "`ep`", "`all`"], trials)}""")
    if TrainingStage.FIELDS in stages:
        paragraphs.append(
            "The Markov random fields were learned from samples of the attributed graph."
        )
    return "\n\n".join(paragraphs)
