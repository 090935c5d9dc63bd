import numpy as np
import pytest
import scipy.stats
import shapely

from epviewer.geometry import annocells
from epviewer.inference.kernels.entropy import entropy_bits
from epviewer.inference.mrf.data_models import DataModels
from epviewer.inference.mrf.particles import MrfSamplerSettings
from epviewer.networks.patch_heads.answerers import PrecomputedAnswerer
from epviewer.pursuit.dissertation import answer_information, cnn
from epviewer.pursuit.dissertation.ranking import rank_detections
from epviewer.pursuit.dissertation.reasoner import create_dissertation_pursuit
from epviewer.pursuit.dissertation.table_finder import find_table
from epviewer.pursuit.settings import PursuitMethod, PursuitSettings, QuestionRule
from epviewer.records.answers import Answers
from epviewer.records.steps import asked_cells
from tests.support.dissertation_fixtures import FRAME, OUTLINE, oracle, true_objects, trusting

QUICK = MrfSamplerSettings(
    particles=6, annealing_levels=2, rounds_per_level=2, samples_per_particle=6, moves_per_round=100
)


def run(model, settings, sampler_settings=QUICK, table=OUTLINE):
    answerer = oracle(*true_objects(model.priors), table)
    pursuit = create_dissertation_pursuit(
        trusting(model), answerer, FRAME, settings, sampler_settings
    )
    return list(pursuit.steps())


def asked(steps):
    return asked_cells(steps).tolist()


@pytest.mark.parametrize("rule", QuestionRule)
@pytest.mark.parametrize("method", [PursuitMethod.EP, PursuitMethod.RANDOM])
@pytest.mark.slow
def test_two_questions_a_step_and_one_to_end_an_odd_budget(model, method, rule):
    steps = run(model, PursuitSettings(method, 41, rule=rule))
    assert [len(step.answers.cells) for step in steps] == [0] + [2] * 20 + [1]
    assert [step.number for step in steps] == list(range(22))
    assert len(set(asked(steps))) == 41


@pytest.mark.parametrize(
    "settings",
    [
        PursuitSettings(PursuitMethod.ALL),
        PursuitSettings(PursuitMethod.CNN),
        PursuitSettings(PursuitMethod.EP, 5000),
    ],
)
@pytest.mark.slow
def test_every_cell_that_shows_the_photo_is_asked_exactly_once(model, settings):
    steps = run(
        model,
        settings,
        MrfSamplerSettings(
            particles=2,
            annealing_levels=1,
            rounds_per_level=1,
            samples_per_particle=2,
            moves_per_round=20,
        ),
    )
    assert sorted(asked(steps)) == np.flatnonzero(annocells.overlaps_photo(FRAME)).tolist()


@pytest.mark.slow
def test_prior_asks_nothing_and_cnn_has_no_belief(model):
    (only_step,) = run(model, PursuitSettings(PursuitMethod.PRIOR))
    assert only_step.question_count == 0
    assert only_step.belief.marginals.sum(axis=1) == pytest.approx(1)
    steps = run(model, PursuitSettings(PursuitMethod.CNN, 50))
    assert len(asked(steps)) == 50
    assert steps[-1].belief is None


@pytest.mark.slow
def test_ep_asks_the_most_uncertain_unasked_cell_and_so_lowers_the_entropy(model):
    steps = run(model, PursuitSettings(PursuitMethod.EP, 30), MrfSamplerSettings())
    for number in range(1, len(steps)):
        belief = steps[number - 1].belief
        entropies = scipy.stats.entropy(belief.marginals, base=2, axis=1)
        assert belief.entropies == pytest.approx(entropies, abs=1e-5)
        entropies[asked(steps[:number])] = -1
        assert steps[number].expected_information[0] == pytest.approx(entropies.max(), abs=1e-5)
        assert entropies[steps[number].answers.cells] == pytest.approx(
            steps[number].expected_information, abs=1e-5
        )
    at_random = run(model, PursuitSettings(PursuitMethod.RANDOM, 30), MrfSamplerSettings())
    assert steps[-1].belief.entropies.mean() < 0.8 * at_random[-1].belief.entropies.mean()


@pytest.mark.slow
def test_one_seed_gives_one_run_whatever_the_thread_count(model):
    def outcome(seed, threads):
        steps = run(
            model,
            PursuitSettings(PursuitMethod.EP, 12, seed),
            MrfSamplerSettings(particles=8, threads=threads),
        )
        return asked(steps), steps[-1].detections.scores.tolist()

    assert outcome(1, 1) == outcome(1, 3)
    assert outcome(1, 1) != outcome(2, 1)


@pytest.mark.slow
def test_a_step_leaves_the_state_that_it_was_given_untouched(model, rng):
    answerer = oracle(*true_objects(model.priors))
    pursuit = create_dissertation_pursuit(model, answerer, FRAME, PursuitSettings(), QUICK)
    state, _ = pursuit.start(rng)
    first, again = (pursuit.step(state, np.random.default_rng(5))[1] for _ in range(2))
    assert np.array_equal(first.belief.marginals, again.belief.marginals)


@pytest.mark.slow
def test_with_no_table_there_is_a_note_and_a_result(model):
    last = run(model, PursuitSettings(PursuitMethod.EP, 60), MrfSamplerSettings(), table=None)[-1]
    assert "no table" in last.note
    assert len(last.detections.above_threshold(0.5).scores) >= 3
    assert run(model, PursuitSettings(PursuitMethod.PRIOR))[-1].note is None


def test_the_table_is_the_hull_of_the_largest_region_of_table_patches(model):
    outputs = np.tile([0.2] * 5 + [0, 1, 0, 0] + [0.0], (1036, 1))
    table = shapely.box(0.25, 0.5, 1, 0.875)
    stray = shapely.box(0, 0.125, 0.125, 0.25)
    cells = shapely.box(*annocells.BOXES.T)
    outputs[:, -1] = shapely.area(shapely.intersection(cells, table | stray)) / shapely.area(cells)
    detected_table = find_table(PrecomputedAnswerer(outputs), FRAME)
    assert shapely.Polygon(detected_table.outline).equals(table)
    # Objects span 35% of a quarter of the photo, and are taken to be 20 cm.
    assert detected_table.size == pytest.approx(np.hypot(0.75, 0.375) * 0.2 / (0.35 * 0.25))


def test_a_noisy_even_cell_has_one_bit_of_entropy_but_gives_much_less(rng):
    marginals = np.array([[0.5, 0.5], [0.9, 0.1], [1.0, 0.0]])
    x = np.linspace(1e-6, 1 - 1e-6, 20_001)
    densities = np.array([scipy.stats.beta(2.5, 2).pdf(x), scipy.stats.beta(2, 2.5).pdf(x)])
    exact = [
        np.trapezoid(p @ (densities * np.log2(densities / (p @ densities))), x) for p in marginals
    ]
    information = answer_information.AnswerInformation(
        DataModels(((2.5, 2), (2, 2.5)), ()), rng, 50_000
    )
    assert information(marginals) == pytest.approx(exact, abs=0.004)
    assert entropy_bits(marginals)[0] == pytest.approx(1)
    assert exact[0] < 0.15


def test_two_answers_about_one_annoint_tell_less_than_two_about_separate_ones(rng):
    x = np.linspace(1e-6, 1 - 1e-6, 1001)
    densities = np.array([scipy.stats.beta(5, 2).pdf(x), scipy.stats.beta(2, 5).pdf(x)])
    both = np.einsum("ya,zb->yzab", densities, densities)
    information = answer_information.AnswerInformation(
        DataModels(((5, 2), (2, 5)), ()), rng, 50_000
    )
    bits = []
    for joint in (np.eye(2) / 2, np.full((2, 2), 0.25), np.array([[0.6, 0.3], [0, 0.1]])):
        ratios = np.log2(both / np.einsum("yz,yzab->ab", joint, both))
        bits.append(np.einsum("yz,yzab->", joint, both * ratios) * (x[1] - x[0]) ** 2)
        assert information.pair_bits(joint) == pytest.approx(bits[-1], abs=0.01)
    assert bits[0] < 0.75 * bits[1]


@pytest.mark.slow
def test_the_information_rule_spreads_a_step_s_two_questions(model):
    def overlap(rule):
        steps = run(model, PursuitSettings(PursuitMethod.EP, 30, rule=rule), MrfSamplerSettings())
        return np.mean([annocells.overlap(*step.answers.cells) for step in steps[1:]])

    assert overlap(QuestionRule.INFORMATION) < 0.6 * overlap(QuestionRule.ENTROPY)


def test_top_scores_are_kept_until_the_first_wide_gap():
    scores = np.array([[0.05, 0.45, 0.05, 0.1, 0.35], [0.2] * 5, [0.9, 0.04, 0.03, 0.02, 0.01]])
    assert [np.flatnonzero(row).tolist() for row in cnn.top_class_mask(scores, 3, 0.2)] == [
        [1, 4],  # the dissertation's own example
        [0, 1, 2],
        [0],
    ]


def test_the_scale_s_variance_is_weighted_by_the_top_two_scores():
    scales = np.array([[0.05, 0.6, 0.3, 0.05], [0.02, 0.9, 0.06, 0.02], [0, 0.3, 0.7, 0]])
    mean, variance = cnn.scale_estimates(scales)
    assert (mean[0], variance[0]) == pytest.approx((0.45, 0.02))
    assert variance[1] < variance[0] / 3
    assert cnn.scale_scores(scales)[[0, 2]] == pytest.approx([np.exp(-(0.05**2) / 0.04), 1])


def test_suppression_removes_neighbours_of_the_same_category_only():
    level_2 = annocells.LEVEL_STARTS[2] + 4 * 13
    plate = [0, 1, 0, 0, 0]
    both = [0, 0.5, 0, 0.5, 0]
    glass = [0.1, 0, 0, 0.9, 0]
    fits = [0, 0, 1, 0]
    tiny = [1, 0, 0, 0]
    answers = Answers(
        level_2 + np.array([0, 1, 5, 10]),
        np.array([plate, both, both, glass], float),
        np.array([fits, fits, fits, tiny], float),
        np.zeros(4),
    )
    detections = cnn.cnn_detections(answers, FRAME)
    assert sorted(
        zip(detections.categories.tolist(), detections.boxes[:, 0].tolist(), strict=True)
    ) == [
        (0, 0),
        (0, 200),
        (2, 40),
        (2, 200),
    ]


def test_objects_that_are_equally_certain_are_ranked_by_their_own_answers():
    cells = annocells.tiling(2)[[5, 6]]
    objects = annocells.BOXES[[*cells, annocells.tiling(2)[9]]] + [0.02, 0.02, -0.02, -0.02]
    proportions = np.array([[0.9, 0.1, 0, 0, 0], [0.05, 0.95, 0, 0, 0]])
    answers = Answers(cells, proportions, np.full((2, 4), 0.25), np.ones(2))
    detections = rank_detections(objects, np.zeros(3, int), np.ones(3), answers, FRAME)
    assert detections.boxes == pytest.approx(FRAME.to_pixels(objects[[1, 2, 0]]))
    assert 0.95 < detections.scores[0] <= 1
