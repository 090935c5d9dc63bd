"""The parts of speed.py that time inference. The networks' answers are cached, and not counted."""

import sys
from dataclasses import replace
from functools import cache
from pathlib import Path
from time import perf_counter

import numpy as np
from PIL import Image

from epviewer.geometry import annocells
from epviewer.inference import particles
from epviewer.inference.compiled import on_threads
from epviewer.inference.sightings.evidence import stage_of
from epviewer.inference.things import chain, moves, posterior, state
from epviewer.networks.caches import photo_cache
from epviewer.pursuit.default.reasoner import default_pursuit
from epviewer.pursuit.dissertation.reasoner import dissertation_pursuit
from epviewer.pursuit.recipes import load_detector
from epviewer.pursuit.settings import Recipe, Settings
from epviewer.scene.photo import read_photo
from epviewer.scene.steps import answers_in

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from plain_chain import PlainChain

EVERY, LONGER = 6, 100  # every sixth photo
PURSUITS = {Recipe.DEFAULT: default_pursuit, Recipe.DISSERTATION: dissertation_pursuit}
USUAL = {Recipe.DEFAULT: posterior.Effort(), Recipe.DISSERTATION: particles.Effort()}


@cache
def detector_of(recipe):
    return load_detector(None, recipe, "cpu")


def pursuit_of(given, recipe, path, settings, effort=None):
    detector, photo = detector_of(recipe), read_photo(path)
    answerer = detector.cached(photo, photo_cache(given.cache, path))[0]()
    return PURSUITS[recipe](detector.model, answerer, photo.frame, settings, effort)


def annobits(step):
    return step.belief.marginals @ annocells.annoint_bits(4)


def long_effort(recipe):
    usual = USUAL[recipe]
    if recipe is Recipe.DISSERTATION:
        return replace(usual, stages=LONGER * usual.stages, samples=LONGER * usual.samples)
    longer = {"first_moves": LONGER * usual.first_moves, "samples": LONGER * usual.samples}
    return replace(usual, **longer)


def steps(given, goals):
    """The long chains start afresh from another seed, and are given all of the run's answers."""
    for recipe in Recipe:
        ours, theirs, errors = [], [], []
        for path in given.paths[::EVERY]:
            run = list(pursuit_of(given, recipe, path, Settings()).steps())
            ours += [step.inference_seconds for step in run[1:]]
            theirs.append(given.peer.seconds(read_photo(path)))
            rng = np.random.default_rng(1)
            start = pursuit_of(given, recipe, path, Settings()).begin(rng)[0]
            long = pursuit_of(given, recipe, path, Settings(), long_effort(recipe))
            sure = annobits(long.absorb(start, answers_in(run), 0, rng)[1])
            errors.append(np.abs(annobits(run[-1]) - sure)[(sure > 0.1) & (sure < 0.9)])
        name = f"{recipe}: a step's inference ({1000 * np.mean(ours):.0f} ms) over DETR's pass"
        goals.at_most(name, np.mean(ours) / np.mean(theirs), 0.05)
        goals.at_most(f"{recipe}: error of uncertain annobits", np.concatenate(errors).mean(), 0.1)


def seconds(call, *arguments):
    started = perf_counter()
    call(*arguments)
    return perf_counter() - started


def chains(given, goals):
    """On the sightings of eight questions about each photo, from a scene with no things."""
    model, plain, compiled, by_threads = detector_of(Recipe.DEFAULT).model, 0, 0, np.zeros(4)
    efforts = [posterior.Effort(threads=count) for count in (1, 2)]
    for path in given.paths[::EVERY]:
        pursuit = pursuit_of(given, Recipe.DEFAULT, path, Settings(questions=8))
        now, step = pursuit.begin(rng := np.random.default_rng(0))
        while not step.is_last:
            now, step = pursuit.step(now, rng)
        seen, scenes = now.posterior.seen, now.posterior.posterior.scenes
        stage = stage_of(model.priors, model.kinds, read_photo(path).frame.photo_box, state.FREE)
        bare = scenes[0]._replace(used=np.zeros(1, int), owners=np.full(len(seen.rows), -1))
        bare, reference = bare._replace(things=bare.things.copy()), PlainChain(stage, seen, bare)
        rng = np.random.default_rng(0)
        plain += sum(seconds(reference.sweep, moves.DEATH_SHARE, rng) for _ in range(20))
        rng = np.random.default_rng(0)
        compiled += seconds(chain.sweep, stage, seen, bare, 20, moves.DEATH_SHARE, rng)

        def sweeps(number, own, stage=stage, seen=seen, scenes=scenes):
            chain.sweep(stage, seen, scenes[number], 100, moves.DEATH_SHARE, own)

        rounds = [
            [seconds(on_threads, sweeps, range(len(scenes)), count, rng) for count in (1, 2)]
            + [seconds(posterior.advance, stage, seen, scenes, effort, rng) for effort in efforts]
            for _ in range(5)
        ]
        by_threads += np.median(rounds, axis=0)
    name = "updates a second of the compiled chain"
    goals.at_least(f"{name} over the plain one", plain / compiled, 100)
    goals.at_least(f"{name} on two cores over one", by_threads[0] / by_threads[1], 1.7)
    goals.show(
        "the same for a step's short chains, with their Python", by_threads[2] / by_threads[3]
    )


def many_answers(given, goals):
    """One run of `ep`, on a photo that is made square and 800 pixels wide, to have so many."""
    with Image.open(given.paths[0]) as image:
        image.resize((800, 800)).save(path := given.scratch / "square.png")
    for recipe in Recipe:
        run = pursuit_of(given, recipe, path, Settings(questions=1004)).steps()
        times = {step.questions: step.inference_seconds for step in run}
        early, late = (np.median([times[n + k] for k in range(-4, 5, 2)]) for n in (10, 1000))
        goals.at_most(f"{recipe}: a step at 1,000 answers over one at 10", late / early, 2)
