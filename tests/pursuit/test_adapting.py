"""A fitted model with other networks and further categories."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from epviewer.priors.added_categories import add_categories, synonym_notes
from epviewer.pursuit.default.adapting import adapt_model, choose_networks
from epviewer.pursuit.default.model import DefaultModel
from epviewer.pursuit.model_folder import MANIFEST_FILE
from epviewer.pursuit.model_networks import read_model_networks
from epviewer.records.network_choice import (
    DEFAULT_NETWORKS,
    DETR,
    OWL,
    DetectorOptions,
    NetworkChoice,
)
from epviewer.util.errors import UserError
from epviewer.util.files import read_json_record
from tests.support import function_networks as functions
from tests.support.paths import ROOT

KNOWN_TO_DETR = ("bottle", "glass", "utensil", "bowl", "table")


def adapt(fitted, networks, find=()):
    priors = add_categories(fitted.priors, find)
    names = [*priors.category_names, "table"]
    can_name = [[one != DETR or name in KNOWN_TO_DETR for name in names] for one in networks]
    return adapt_model(fitted, priors, networks, np.array(can_name))


def test_with_its_own_networks_a_model_is_unchanged_and_says_nothing(sighting_model):
    assert adapt(sighting_model, DEFAULT_NETWORKS) == (sighting_model, [])


def test_an_added_category_borrows_from_those_that_the_same_networks_name(sighting_model):
    model, notes = adapt(sighting_model, DEFAULT_NETWORKS, ["candle", "bowl"])
    plate, bottle, glass, utensil, table = sighting_model.calibrations
    assert (model.priors.category_names[4:], notes) == (["candle", "bowl"], [])
    assert model.calibrations[:4] == (plate, bottle, glass, utensil)
    assert model.calibrations[4] == pytest.approx(plate)
    assert model.calibrations[5] == pytest.approx(np.sum([bottle, glass, utensil], axis=0) / 3)
    assert model.calibrations[6] == table
    assert {"candle", "bowl"} <= model.priors.graph.roots.keys()
    assert model.category_models[:4] == sighting_model.category_models
    assert model.category_models[4].log_size[1] > max(
        fitted.log_aspect[1] for fitted in sighting_model.category_models[:3]
    )


def test_a_further_network_keeps_the_calibration_and_another_drops_it(sighting_model):
    model, (note,) = adapt(sighting_model, [*DEFAULT_NETWORKS, "my:network"])
    assert model.calibrations == sighting_model.calibrations
    assert "fitted for my:network," in note
    model, (note,) = adapt(sighting_model, [OWL])
    assert model.calibrations == ((),) * 5
    assert f"fitted for {OWL}," in note


def test_what_no_network_knows_is_a_note_unless_it_was_asked_for(sighting_model):
    model, notes = adapt(sighting_model, [DETR])
    assert notes[-1] == "none of the networks knows plate"
    assert max(model.category_models[0].emission.sighting_log_odds) < -5
    assert model.category_models[1:] == sighting_model.category_models[1:]
    with pytest.raises(UserError, match="none of the networks knows candle;"):
        adapt(sighting_model, [DETR], ["bowl", "candle"])


def test_a_known_word_adds_no_category(sighting_model):
    priors = sighting_model.priors
    words = ["Plate", "Wine_Glass", "dining table"]
    assert add_categories(priors, words) == priors
    assert synonym_notes(priors, [*words, "candle"]) == [
        "Wine_Glass is found already, as glass",
        "dining table is found already, as table",
    ]
    assert add_categories(priors, ["Jug", "jug"]).category_names[4:] == ["Jug"]


def test_a_models_function_runs_only_if_it_is_chosen_and_in_the_models_order(sighting_model):
    model = replace(sighting_model, networks=("my:network", OWL))
    with pytest.raises(UserError, match="never runs code"):
        choose_networks(model, (), Path("model"))
    chosen = DetectorOptions.parse(["detr", "owl", "my:network"]).networks
    names = [choice.name for choice in choose_networks(model, chosen, Path("model"))]
    assert names == ["my:network", OWL, DETR]


def test_a_model_of_format_1_has_the_default_networks_and_takes_a_further_category():
    folder = ROOT / "tests/projects/model-format-1"
    assert read_model_networks(folder) == DEFAULT_NETWORKS
    fitted = read_json_record(folder / MANIFEST_FILE, DefaultModel)
    model, notes = adapt(fitted, DEFAULT_NETWORKS, ["candle"])
    assert (model.networks, len(model.category_models), notes) == (DEFAULT_NETWORKS, 5, [])


def test_how_a_network_is_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "runs/best").mkdir(parents=True)
    (tmp_path / "owl").mkdir()
    for source, name, is_code in (
        ("owl", OWL, False),
        ("./owl", str(tmp_path / "owl"), False),
        ("runs/best", str(tmp_path / "runs/best"), False),
        ("owner/model", "owner/model", False),
        ("package.module:find", "package.module:find", True),
        ("module.py:find", "module:find", True),
        (functions.timid, "tests.support.function_networks:timid", True),
    ):
        (choice,) = DetectorOptions.parse(source).networks
        assert (choice.name, choice.is_code) == (name, is_code)
    for source in ("", "best", Path("owner/model"), "a/b/c"):
        with pytest.raises(UserError, match="no such folder"):
            NetworkChoice.parse(source)


def test_options_have_a_short_title(tmp_path):
    options = DetectorOptions.parse(["detr", DETR, tmp_path], " tea  pot ")
    assert options.title == f"with detr and {tmp_path.name}, finding tea pot"
