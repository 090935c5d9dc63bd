"""The dissertation recipe's part of a model card."""

from collections.abc import Mapping, Sequence

import numpy as np

from epviewer.networks.patch_heads.trunks import TRUNKS
from epviewer.pursuit.dissertation.model import DissertationManifest
from epviewer.records.ground_truth import GroundTruth, object_counts
from epviewer.training.model_card import markdown_table
from epviewer.training.stage import TrainingStage


def describe_fit(
    manifest: DissertationManifest,
    stages: Sequence[TrainingStage],
    for_heads: Sequence[GroundTruth],
    held_out: Sequence[GroundTruth],
    patches: int,
    precisions: Mapping[float, Sequence[float]],
) -> str:
    trunk = TRUNKS[manifest.trunk]
    names = manifest.priors.category_names
    paragraphs = []
    if held_out:
        parts = {"Heads": for_heads, "Data models (held out from the heads)": held_out}
        counts = [[part, len(photos), *object_counts(photos)] for part, photos in parts.items()]
        paragraphs.append(markdown_table(["part", "photos", *names], counts))
    if TrainingStage.HEADS in stages:
        paragraphs.append(f"""\
CatNet, ScaleNet and TableNet are heads fitted to {patches:,} patches, on the frozen trunk
`timm/{trunk.timm_name}` at {trunk.input_size} pixels. The trunk is not in this folder: it is
downloaded on first use, under its own licence.""")
    if TrainingStage.CALIBRATION in stages:
        trials = [[exponent, *np.round(values, 3)] for exponent, values in precisions.items()]
        paragraphs.append(f"""\
The overlap discount is {manifest.data_models.discount.overlap_exponent}, the best of these on the held-out
photos (average precision by the cell measure, all categories ranked together, short chains):

{markdown_table(["exponent", "`ep`", "`all`"], trials)}""")
    if TrainingStage.FIELDS in stages:
        paragraphs.append(
            "The Markov random fields were learned from samples of the attributed graph."
        )
    return "\n\n".join(paragraphs)
