"""Sharing the first exports, which take minutes, among the workers of a test run."""

from contextlib import suppress
from functools import cache

from epviewer.networks import segmenter
from epviewer.networks.detectors import detr, owl
from epviewer.networks.patch_heads.trunks import DEFAULT_TRUNK, trunk_definition
from epviewer.networks.runtime.build_cache import WAITING
from epviewer.networks.runtime.devices import CPU
from epviewer.networks.runtime.runner import load_runner


class _Taken(Exception):
    """Another worker is making this export."""


def _refuse_to_wait(task, done, total):
    if task == WAITING:
        raise _Taken


@cache
def export_shipped_networks():
    """Make each export that no other worker has begun. Otherwise all would wait for each one."""
    for definition in (
        segmenter.encoder_definition(),
        owl.DEFINITION,
        detr.DEFINITION,
        trunk_definition(DEFAULT_TRUNK),
        segmenter.decoder_definition(),
    ):
        with suppress(_Taken):
            load_runner(definition, CPU, _refuse_to_wait)
