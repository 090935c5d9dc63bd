"""A user's function of a public step, as the loop takes it."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from epviewer.api.steps import Step, to_public_step
from epviewer.photos.decoder import Photo
from epviewer.pursuit.own_policy import OwnPolicy
from epviewer.records import steps
from epviewer.workspace.pursue.run_files import PhotoRun
from epviewer.workspace.pursue.runs import PursuitRun

Policy = Callable[[Step], object]  # it returns an annocell's number, or a list of them


def policy_name(policy: Policy) -> str:
    """The name of a function, of what `functools.partial` wraps, or of an object's class."""
    function = getattr(policy, "func", policy)
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


def to_own_policy(policy: Policy, name: str, run: PursuitRun, threshold: float) -> OwnPolicy:
    """`run` gives the steps their categories and settings. Its own steps are not used."""
    if not callable(policy):
        raise ValueError(
            f"a policy is a function of a step, and not {policy!r}; 'rule' takes a built-in's name"
        )

    def choose(photo: Photo, records: Sequence[steps.Step]) -> object:
        photo_run = PhotoRun(replace(run, steps=list(records)), photo, photo.path.name)
        return policy(to_public_step(photo_run, len(records) - 1, threshold))

    return OwnPolicy(name, choose)
