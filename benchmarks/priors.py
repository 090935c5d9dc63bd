"""The whole attributed graph as the prior, against each recipe's simpler one.

    python benchmarks/priors.py ../shared/photos/val.json ../shared/tools/score.py

Runs `ep` as `detect` does. Differences are paired over the photos. About a quarter of an hour.
"""

import sys
from pathlib import Path

import numpy as np
from peer import arguments

from epviewer.evaluation.measures import MEASURES, append_mean, average_precisions, match_by_measure
from epviewer.formats.labels.coco.coco_reader import read_coco
from epviewer.networks.caches import photo_cache_path
from epviewer.photos.decoder import read_photo
from epviewer.pursuit.recipes import load_detector
from epviewer.pursuit.settings import PriorKind, PursuitSettings, Recipe
from epviewer.records.ground_truth import to_ground_truth

SEEDS = {Recipe.DEFAULT: (0, 1), Recipe.DISSERTATION: (0,)}


def compare(recipe, photos, cache):
    detector = load_detector(None, recipe, "cpu")
    priors = sorted(recipe.spec.priors, key=lambda prior: prior is PriorKind.GAG)
    judged = {(prior, seed): [] for prior in priors for seed in SEEDS[recipe]}
    seconds = {prior: [] for prior in priors}
    for number, labelled in enumerate(photos, 1):
        print(f"{recipe}: photo {number} of {len(photos)}", file=sys.stderr)
        photo = read_photo(labelled.path)
        ground_truth = to_ground_truth(labelled, detector.categories, detector.priors.table_labels)
        if recipe is Recipe.DEFAULT:
            answerer = detector.cached_answerers(photo, photo_cache_path(cache, labelled.path))[0]()
        else:  # its cache would answer about every annocell first
            answerer = detector.create_answerer(photo)
        for prior, seed in judged:
            settings = PursuitSettings(seed=seed, prior=prior)
            steps = list(detector.create_pursuit(answerer, photo.frame, settings).steps())
            judged[prior, seed].append(match_by_measure(ground_truth, steps[-1].detections))
            seconds[prior] += [step.inference_seconds for step in steps]

    count = len(photos)
    rng = np.random.default_rng(0)
    draws = np.vstack([np.ones(count, int), rng.multinomial(count, [1 / count] * count, 1000)])
    for measure in MEASURES:
        own, graph = (
            np.mean(
                [
                    append_mean(
                        average_precisions([o[measure] for o in judged[prior, seed]], draws)
                    )[:, -1]
                    for seed in SEEDS[recipe]
                ],
                axis=0,
            )
            for prior in priors
        )
        low, high = np.percentile(graph - own, [2.5, 97.5])
        print(
            f"{recipe}, {measure} AP: {priors[0]} {own[0]:.3f}, gag {graph[0]:.3f}; "
            f"difference {graph[0] - own[0]:+.3f} ({low:+.3f} to {high:+.3f})"
        )
    ratio = np.median(seconds[priors[1]]) / np.median(seconds[priors[0]])
    print(f"{recipe}: a step's inference takes {ratio:.1f} times as long with gag", flush=True)


if __name__ == "__main__":
    args = arguments(__doc__, Path("out/accuracy"))
    for recipe in Recipe:
        compare(recipe, read_coco(args.truth).photos, args.out / "cache")
