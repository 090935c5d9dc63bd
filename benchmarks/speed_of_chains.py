"""The parts of speed.py that time inference. The networks' answers are cached, and not counted."""

import sys
from dataclasses import replace
from functools import cache
from pathlib import Path
from time import perf_counter

import numpy as np
from PIL import Image

from epviewer.geometry import annocells
from epviewer.inference.kernels.jit import map_on_threads
from epviewer.inference.mrf import particles
from epviewer.inference.objects import chain, moves, posterior
from epviewer.inference.sightings.sampler_inputs import build_object_constants
from epviewer.networks.caches import photo_cache_path
from epviewer.photos.decoder import read_photo
from epviewer.pursuit.default.reasoner import create_default_pursuit
from epviewer.pursuit.dissertation.reasoner import create_dissertation_pursuit
from epviewer.pursuit.recipes import load_detector
from epviewer.pursuit.settings import PursuitSettings, Recipe
from epviewer.records.steps import collect_answers

sys.path.append(str(Path(__file__).parents[1]))
from tests.support.reference_chain import ReferenceChain

EVERY = 6  # photos, of which one is taken
LONGER = 100  # times the usual sampling, for the reference
PURSUITS = {
    Recipe.DEFAULT: create_default_pursuit,
    Recipe.DISSERTATION: create_dissertation_pursuit,
}
USUAL = {
    Recipe.DEFAULT: posterior.ObjectSamplerSettings(),
    Recipe.DISSERTATION: particles.MrfSamplerSettings(),
}


@cache
def detector_of(recipe):
    return load_detector(None, recipe, "cpu")


def pursuit_of(args, recipe, path, settings, sampler_settings=None):
    detector = detector_of(recipe)
    photo = read_photo(path)
    answerer = detector.cached_answerers(photo, photo_cache_path(args.cache, path))[0]()
    return PURSUITS[recipe](detector.model, answerer, photo.frame, settings, sampler_settings)


def annobits(step):
    return step.belief.marginals @ annocells.annoint_bits(4)


def long_settings(recipe):
    usual = USUAL[recipe]
    if recipe is Recipe.DISSERTATION:
        return replace(
            usual,
            annealing_levels=LONGER * usual.annealing_levels,
            samples_per_particle=LONGER * usual.samples_per_particle,
        )
    return replace(usual, samples_per_chain=LONGER * usual.samples_per_chain)


def steps(args, goals):
    """The long chains start afresh from another seed, and are given all of the run's answers."""
    for recipe in Recipe:
        ours = []
        theirs = []
        errors = []
        for path in args.paths[::EVERY]:
            run = list(pursuit_of(args, recipe, path, PursuitSettings()).steps())
            ours += [step.inference_seconds for step in run[1:]]
            theirs.append(args.peer.seconds(read_photo(path)))
            rng = np.random.default_rng(1)
            start = pursuit_of(args, recipe, path, PursuitSettings()).start(rng)[0]
            long = pursuit_of(args, recipe, path, PursuitSettings(), long_settings(recipe))
            reference_annobits = annobits(
                long.apply_answers(start, collect_answers(run), 0, rng)[1]
            )
            errors.append(
                np.abs(annobits(run[-1]) - reference_annobits)[
                    (reference_annobits > 0.1) & (reference_annobits < 0.9)
                ]
            )
        name = f"{recipe}: a step's inference ({1000 * np.mean(ours):.0f} ms) over DETR's pass"
        goals.at_most(name, np.mean(ours) / np.mean(theirs), 0.05)
        goals.at_most(f"{recipe}: error of uncertain annobits", np.concatenate(errors).mean(), 0.1)


def seconds(call, *arguments):
    started = perf_counter()
    call(*arguments)
    return perf_counter() - started


def chains(args, goals):
    """On the sightings of eight questions about each photo, from a scene with no objects."""
    model = detector_of(Recipe.DEFAULT).model
    plain = 0
    compiled = 0
    by_threads = np.zeros(4)
    by_thread_count = [posterior.ObjectSamplerSettings(threads=count) for count in (1, 2)]
    for path in args.paths[::EVERY]:
        pursuit = pursuit_of(args, Recipe.DEFAULT, path, PursuitSettings(questions=8))
        pursuit_state, step = pursuit.start(rng := np.random.default_rng(0))
        while not step.is_last:
            pursuit_state, step = pursuit.step(pursuit_state, rng)
        observations = pursuit_state.posterior.observations
        scenes = pursuit_state.posterior.chains.chain_states
        constants = build_object_constants(model.category_models, read_photo(path).frame.photo_box)
        bare = scenes[0]._replace(
            object_count=np.zeros(1, int), assignments=np.full(len(observations.answer_indices), -1)
        )
        reference = ReferenceChain(constants, observations)
        bare = bare._replace(objects=bare.objects.copy())
        rng = np.random.default_rng(0)
        plain += sum(seconds(reference.sweep, moves.DEATH_SHARE, rng) for _ in range(20))
        rng = np.random.default_rng(0)
        compiled += seconds(
            chain.sweep_sightings, constants, observations, bare, 20, moves.DEATH_SHARE, rng
        )

        def sweeps(
            number, chain_rng, constants=constants, observations=observations, scenes=scenes
        ):
            chain.sweep_sightings(
                constants, observations, scenes[number], 100, moves.DEATH_SHARE, chain_rng
            )

        rounds = [
            [seconds(map_on_threads, sweeps, range(len(scenes)), count, rng) for count in (1, 2)]
            + [
                seconds(
                    posterior.advance_chains, constants, observations, scenes, sampler_settings, rng
                )
                for sampler_settings in by_thread_count
            ]
            for _ in range(5)
        ]
        by_threads += np.median(rounds, axis=0)
    name = "updates a second of the compiled chain"
    goals.at_least(f"{name} over the plain one", plain / compiled, 100)
    goals.at_least(f"{name} on two cores over one", by_threads[0] / by_threads[1], 1.7)
    goals.show(
        "the same for a step's short chains, with their Python", by_threads[2] / by_threads[3]
    )


def many_answers(args, goals):
    """One run of `ep`, on a photo that is made square and 800 pixels wide, to have so many."""
    with Image.open(args.paths[0]) as image:
        image.resize((800, 800)).save(path := args.scratch / "square.png")
    for recipe in Recipe:
        run = pursuit_of(args, recipe, path, PursuitSettings(questions=1004)).steps()
        times = {step.question_count: step.inference_seconds for step in run}
        early, late = (np.median([times[n + k] for k in range(-4, 5, 2)]) for n in (10, 1000))
        goals.at_most(f"{recipe}: a step at 1,000 answers over one at 10", late / early, 2)
