"""The model card: what a model was trained on, and what was only set."""

from collections.abc import Mapping, Sequence

import numpy as np

from epviewer.networks.trunks import TRUNKS
from epviewer.pursuit.dissertation.model import Manifest
from epviewer.scene.examples import Example, object_counts
from epviewer.training.card import card_heading, markdown_table
from epviewer.training.request import Request


def model_card(
    manifest: Manifest,
    request: Request,
    for_heads: Sequence[Example],
    held_out: Sequence[Example],
    patches: int,
    precisions: Mapping[float, Sequence[float]],
) -> str:
    trunk, names = TRUNKS[manifest.trunk], manifest.priors.names
    parts = {"Heads": for_heads, "Data models (held out from the heads)": held_out}
    counts = [[part, len(photos), *object_counts(photos)] for part, photos in parts.items()]
    trials = [[exponent, *np.round(values, 3)] for exponent, values in precisions.items()]
    return f"""{card_heading(request)}

## Fitted

{markdown_table(["part", "photos", *names], counts)}

CatNet, ScaleNet and TableNet are heads fitted to {patches:,} patches, on the frozen trunk
`timm/{trunk.timm_name}` at {trunk.size} pixels. The trunk is not in this folder: it is
downloaded on first use, under its own licence.

The overlap discount is {manifest.data_models.discount.overlap}, the best of these on the held-out
photos (average precision by the cell measure, all categories ranked together, short chains):

{markdown_table(["exponent", "`ep`", "`all`"], trials)}

## Set, not fitted

No training photo had a homography. The object sizes, the camera and table priors and the
attributed graph are parameters that were set, not learned; they are under `priors` in
`model.json`. The ten Markov random fields were learned from samples of that graph.
"""
