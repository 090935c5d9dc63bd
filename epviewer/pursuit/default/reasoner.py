"""The default pursuit: chains of things explain the sightings, and information picks the cells."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from epviewer.geometry import annocells, regions
from epviewer.geometry.arrays import Bools, Floats
from epviewer.geometry.frame import Frame
from epviewer.inference.samples import entropy_bits
from epviewer.inference.sightings.answering import no_answers
from epviewer.inference.sightings.evidence import seen_in, stage_of
from epviewer.inference.sightings.groups import grouped
from epviewer.inference.things.posterior import Effort, advance, bare_scenes
from epviewer.inference.things.state import FIXED, FREE, LENGTH, SCALE_ONLY, WIDTH, Scene
from epviewer.inference.things.summary import summarised
from epviewer.inference.things.views import windows_of
from epviewer.priors.camera import parameters_of
from epviewer.pursuit.default import certainty, reading
from epviewer.pursuit.default.context import Context
from epviewer.pursuit.default.knowledge import Knowledge, unsighted_in
from epviewer.pursuit.default.model import SightingModel
from epviewer.pursuit.default.outlook import ThingOutlook
from epviewer.pursuit.loop import Agenda, Choice, Pursuit, best_of
from epviewer.pursuit.settings import Method, Prior, Recipe, Rule, Settings
from epviewer.scene.answers import Answerer, Answers, Objects
from epviewer.scene.detections import Detections
from epviewer.scene.steps import SCENES_KEPT, Belief
from epviewer.scene.table import FoundTable, KnownTable

MOST_QUESTIONS = 48  # where no budget is given
LEAST_GAIN = 0.6  # bits a step
LEAST_PIXELS = 24  # of the photo's own: no question is spent on an object that has fewer
QUESTIONS = 8  # for the methods that cannot tell when to stop


def default_pursuit(
    model: SightingModel,
    answerer: Answerer,
    frame: Frame,
    settings: Settings,
    effort: Effort | None = None,
    known: KnownTable | None = None,
) -> Pursuit[Knowledge]:
    method, unbounded = settings.method, settings.questions is None
    stops = method is Method.EP and unbounded and settings.rule is not Rule.ENTROPY
    wholesale = method is Method.ALL or (method is Method.CNN and unbounded)
    budget = annocells.CELL_COUNT if wholesale else MOST_QUESTIONS if stops else QUESTIONS
    agenda = Agenda(
        regions.worth_asking(frame),
        regions.coarse_to_fine(frame) if wholesale or method is Method.TILING else None,
        settings.budget(0 if method is Method.PRIOR else budget),
        least_gain=LEAST_GAIN if stops else -math.inf,
    )
    reasoner = ThingReasoner(model, frame, settings, effort or Effort(), known)
    return Pursuit(reasoner, answerer, agenda, settings)


class ThingReasoner:
    def __init__(
        self,
        model: SightingModel,
        frame: Frame,
        settings: Settings,
        effort: Effort,
        known: KnownTable | None,
    ) -> None:
        self._priors, self._kinds, self._frame = model.priors, model.kinds, frame
        self.rule, self._effort, self._known = settings.rule_in(Recipe.DEFAULT), effort, known
        self._weighed = None
        if settings.prior_in(Recipe.DEFAULT) is Prior.GAG:
            self._weighed = Context(model.priors.graph, model.priors.categories).weighed
        self._scoring = model.scoring
        freedom = FREE if not known else FIXED if known.metric else SCALE_ONLY
        self._stage = stage_of(model.priors, model.kinds, frame.photo_box, freedom)
        self._windows = windows_of(frame)
        # The choice of questions and a viewer both ask for those of the latest step.
        least_side, kinds = min(LEAST_PIXELS / frame.side, annocells.SIDES.min()), model.kinds
        self._stakes = lru_cache(1)(lambda known: Knowledge.stakes(known, kinds, least_side))

    def start(self, rng: np.random.Generator) -> tuple[Knowledge, float]:
        scenes = bare_scenes(self._stage, self._first_poses(rng))
        return self._advanced(scenes, no_answers(len(self._kinds)), rng), 0.0

    def update(self, posterior: Knowledge, answers: Answers, rng: np.random.Generator) -> Knowledge:
        return self._advanced(posterior.posterior.scenes, answers, rng)

    def read(
        self, posterior: Knowledge, answers: Answers, rng: np.random.Generator
    ) -> tuple[Belief, Detections]:
        samples, photo = posterior.posterior.samples, self._stage.photo
        outline, places = None, None
        if self._known and len(samples[0].outline) >= 3:  # a mean would cut its blunt corners
            outline = samples[0].outline
        elif reading.table_seen(answers):
            outline = reading.mean_outline(samples)
        if outline is not None:
            places = posterior.things.places
            if not self._known:
                places = reading.as_the_camera_sees(places, samples, outline, photo)
        marginals = posterior.marginals(len(self._kinds))
        belief = Belief(
            None if outline is None else FoundTable(outline, None),
            marginals.astype(np.float32),
            entropy_bits(marginals).astype(np.float32),
            reading.sampled_scenes(posterior, self._priors.categories, photo, SCENES_KEPT, rng),
            self._known is not None,
            float(np.mean([np.sqrt(s.pose[LENGTH] * s.pose[WIDTH]) for s in samples])),
            self._effort.chains,
        )
        return belief, reading.detections_in(posterior, self._scoring, self._frame, places)

    def best_cells(
        self,
        posterior: Knowledge,
        belief: Belief,
        open_cells: Bools,
        count: int,
        rng: np.random.Generator,
    ) -> Choice:
        if self.rule is Rule.ENTROPY:
            return best_of(belief.entropies, open_cells, count, rng)
        cells = np.flatnonzero(open_cells)
        best, gains = self._stakes(posterior).prospects(self._windows[cells]).best(count)
        return cells[best], gains

    def unaided(self, answers: Answers) -> Detections:
        assert answers.sightings
        groups = grouped(answers.sightings, self._windows[answers.cells, :4], len(self._kinds))
        found = Detections(self._frame.to_pixels(groups.boxes), groups.categories, groups.scores)
        return found.above(reading.LEAST_SCORE)

    def told(self, answer: Answers, objects: Objects) -> Answers:
        return certainty.told(answer, objects, self._frame)

    def outlook(self, posterior: Knowledge, belief: Belief) -> ThingOutlook:
        stakes, categories = self._stakes(posterior), self._priors.categories
        return ThingOutlook(posterior, stakes, categories, self._windows, self._stage.photo)

    def _first_poses(self, rng: np.random.Generator) -> Floats:
        count, known, frame = self._effort.chains, self._known, self._frame
        if known:
            camera = parameters_of(known.camera, np.array([0, 0, frame.width, frame.height]))
            top = known.top
            return np.tile([*camera, top.length, top.width, top.round], (count, 1))
        cameras, sides = (
            self._priors.camera.sample(rng, count),
            self._priors.table.sample(rng, count),
        )
        return np.column_stack([cameras, sides, rng.integers(2, size=count)])

    def _advanced(
        self, scenes: Sequence[Scene], answers: Answers, rng: np.random.Generator
    ) -> Knowledge:
        stage = self._stage
        seen = seen_in(answers, self._windows, self._kinds, stage)
        posterior = advance(stage, seen, scenes, self._effort, rng, self._weighed)
        posterior = certainty.conditioned(posterior, seen, answers.certain, stage.photo)
        vouched = answers.certain[seen.rows] & ~seen.cut
        things = summarised(posterior.samples, certainty.weighted(seen, vouched), stage.photo)
        unsighted = unsighted_in(posterior, things, seen.windows, self._kinds)
        unsighted.expected[certainty.within(unsighted.boxes, seen.windows[answers.certain])] = 0
        return Knowledge(seen, posterior, things, unsighted, vouched)
