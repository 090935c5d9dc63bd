"""The dissertation recipe's part of a model card."""

from collections.abc import Mapping, Sequence

import numpy as np

from epviewer.networks.trunks import TRUNKS
from epviewer.pursuit.dissertation.model import Manifest
from epviewer.scene.examples import Example, object_counts
from epviewer.training.card import markdown_table
from epviewer.training.stage import Stage


def fitted_part(
    manifest: Manifest,
    stages: Sequence[Stage],
    for_heads: Sequence[Example],
    held_out: Sequence[Example],
    patches: int,
    precisions: Mapping[float, Sequence[float]],
) -> str:
    trunk, names, paragraphs = TRUNKS[manifest.trunk], manifest.priors.names, []
    if held_out:
        parts = {"Heads": for_heads, "Data models (held out from the heads)": held_out}
        counts = [[part, len(photos), *object_counts(photos)] for part, photos in parts.items()]
        paragraphs.append(markdown_table(["part", "photos", *names], counts))
    if Stage.HEADS in stages:
        paragraphs.append(f"""\
CatNet, ScaleNet and TableNet are heads fitted to {patches:,} patches, on the frozen trunk
`timm/{trunk.timm_name}` at {trunk.size} pixels. The trunk is not in this folder: it is
downloaded on first use, under its own licence.""")
    if Stage.CALIBRATION in stages:
        trials = [[exponent, *np.round(values, 3)] for exponent, values in precisions.items()]
        paragraphs.append(f"""\
The overlap discount is {manifest.data_models.discount.overlap}, the best of these on the held-out
photos (average precision by the cell measure, all categories ranked together, short chains):

{markdown_table(["exponent", "`ep`", "`all`"], trials)}""")
    if Stage.FIELDS in stages:
        paragraphs.append(
            "The Markov random fields were learned from samples of the attributed graph."
        )
    return "\n\n".join(paragraphs)
