import numpy as np
import pytest
import scipy.stats

from epviewer.evaluation import summary
from epviewer.evaluation.measures import MatchResults
from epviewer.evaluation.report import build_score_sheet, format_summary
from epviewer.evaluation.sources import Source, SourceKind, SourceScores, findable_categories
from epviewer.evaluation.summary import MIN_RANGE_PHOTOS, build_summary_tables
from epviewer.geometry.matching import average_precision

NAMES = ["plate", "glass"]
OBJECTS = 4  # of each category in a photo


def scores_of(hits, scores, categories=(0, 1), top_overlap=None):
    """One photo's scores. `hits` and `scores` have the shape (2 categories, detections)."""
    rows = list(categories)
    matches = MatchResults(
        categories=np.repeat(rows, hits.shape[1]).astype(int),
        scores=scores[rows].ravel(),
        hits=hits[rows].ravel(),
        positive_counts=np.full(2, OBJECTS),
    )
    return SourceScores({"box": (matches,)}, top_overlap, np.isin([0, 1], rows), None, None)


def evaluate(photo_count, **categories_by_file):
    """`ep`, and files that are it without its last detection, in some categories."""
    rng = np.random.default_rng(1)
    photos = []
    for _ in range(photo_count):
        hits = rng.random((2, OBJECTS)) < rng.random()
        scores = rng.random((2, OBJECTS))
        photo = {"ep": scores_of(hits, scores)}
        for file, categories in categories_by_file.items():
            photo[file] = scores_of(hits[:, :-1], scores[:, :-1], categories)
        photos.append(photo)
    sources = [Source("ep", SourceKind.PURSUIT)]
    sources += [Source(file, SourceKind.FILE) for file in categories_by_file]
    return photos, build_summary_tables(photos, findable_categories(sources, photos), NAMES, rng)


def by_cell(rows):
    return {(row["run"], row["category"]): row for row in rows}


def test_a_source_has_no_score_for_what_it_never_detects_and_the_sheet_says_so():
    _, tables = evaluate(12, detr=[1])
    rows = by_cell(tables["summary"])
    assert [category for run, category in rows if run == "detr"] == ["glass", "shared mean"]
    assert rows["ep", "shared mean"]["ap"] == rows["ep", "glass"]["ap"]
    assert rows["ep", "shared mean"]["scored_on"] == "glass"
    both = [rows["ep", name]["ap"] for name in NAMES]
    assert rows["ep", "mean"]["ap"] == pytest.approx(np.mean(both))
    assert build_score_sheet(tables, "box").notes == [
        "No plate is ever detected by detr.",
        "So the sources are compared on what all can find: glass.",
    ]


def test_sources_that_share_nothing_are_compared_by_category_only():
    _, tables = evaluate(3, plates=[0], glasses=[1])
    assert "shared mean" not in {row["category"] for row in tables["summary"]}
    assert "compare them by category" in format_summary(tables)


def test_a_source_that_finds_nothing_does_not_empty_the_shared_categories():
    _, tables = evaluate(3, blind=[])
    assert by_cell(tables["summary"])["ep", "shared mean"]["scored_on"] == "plate, glass"


def test_a_run_is_not_excused_for_what_its_own_networks_can_find():
    nothing = np.zeros((2, 0))
    photo = {
        "ep": scores_of(nothing, nothing, [1]),
        "prior": scores_of(nothing, nothing, []),
        "owl-alone": scores_of(nothing, nothing, [0]),
    }
    kinds = SourceKind.PURSUIT, SourceKind.PURSUIT, SourceKind.NETWORK
    findable = findable_categories(list(map(Source, photo, kinds)), [photo])
    assert [mask.tolist() for mask in findable.values()] == [[1, 1], [1, 1], [1, 0]]


def test_a_paired_range_agrees_with_scipy_s_and_is_narrower_than_either_source_s():
    photos, tables = evaluate(30, detr=[1])

    def glass_ap(source, indices):
        matches = [photos[index][source].matches["box"][0] for index in indices]
        scores = np.concatenate([one.scores[one.categories == 1] for one in matches])
        hits = np.concatenate([one.hits[one.categories == 1] for one in matches])
        return average_precision(scores, hits, OBJECTS * len(indices))

    def difference(indices):
        return glass_ap("detr", indices) - glass_ap("ep", indices)

    expected = scipy.stats.bootstrap(
        (np.arange(30),),
        difference,
        n_resamples=999,
        confidence_level=0.9625,  # a normal's share within Student's 95% range, for 30
        method="percentile",
        random_state=0,
    ).confidence_interval
    row = by_cell(tables["differences"])["detr", "shared mean"]
    assert row["difference"] == pytest.approx(difference(range(30)))
    assert (row["low"], row["high"]) == pytest.approx(expected, abs=0.01)
    assert row["verdict"] == "lower"
    own = by_cell(tables["summary"])["detr", "shared mean"]
    assert (own["less_ep_low"], own["less_ep_high"]) == (row["low"], row["high"])
    assert row["high"] - row["low"] < (own["high"] - own["low"]) / 1.5


@pytest.mark.slow
def test_the_range_of_a_mean_over_few_photos_holds_the_truth_as_often_as_it_says(rng):
    held = []
    for _ in range(600):
        figure = summary._top_figure({"ep": rng.normal(0.7, 0.1, MIN_RANGE_PHOTOS)}, rng)
        _, low, high = figure.with_range(figure.values["ep"])
        held.append(low < 0.7 < high)
    assert np.mean(held) == pytest.approx(0.95, abs=0.025)  # plain percentiles give 0.90


@pytest.mark.parametrize("photo_count", [MIN_RANGE_PHOTOS - 1, MIN_RANGE_PHOTOS])
def test_too_few_photos_give_no_range(photo_count):
    _, tables = evaluate(photo_count, detr=[0, 1])
    is_enough = photo_count == MIN_RANGE_PHOTOS
    assert {row["low"] is not None for rows in tables.values() for row in rows} == {is_enough}
    assert (" to " in format_summary(tables)) == is_enough
