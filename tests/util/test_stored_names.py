"""Users' files name their fields apart from the code, which can therefore be renamed."""

import json
from dataclasses import dataclass

import pytest

from epviewer.pursuit.default.model import DefaultModel
from epviewer.pursuit.dissertation.model import DissertationManifest
from epviewer.util.files import read_json_record, resource_path, write_json_record
from epviewer.util.stored_names import stored_as


@stored_as("Inner", renamed="old")
@dataclass
class Inner:
    renamed: int


@stored_as("Outer", parts="pieces")
@dataclass
class Outer:
    parts: list[Inner]


def test_a_record_is_written_and_read_by_its_stored_names(tmp_path):
    write_json_record(tmp_path / "a.json", Outer([Inner(3)]))
    assert json.loads((tmp_path / "a.json").read_text()) == {"pieces": [{"old": 3}]}
    assert read_json_record(tmp_path / "a.json", Outer) == Outer([Inner(3)])


def test_a_field_cannot_be_renamed_without_its_stored_name():
    with pytest.raises(TypeError, match="renamed"):
        stored_as("Inner", before="old")(Inner)


def keys_in(content, path=""):
    if isinstance(content, list):
        return {key for item in content for key in keys_in(item, path)}
    if isinstance(content, dict):
        return {key for name, item in content.items() for key in keys_in(item, f"{path}/{name}")}
    return set() if content is None else {path}


@pytest.mark.parametrize(
    ("recipe", "record_type"), [("default", DefaultModel), ("dissertation", DissertationManifest)]
)
def test_a_released_model_is_written_back_with_the_names_that_it_has(tmp_path, recipe, record_type):
    released = resource_path(f"models/{recipe}/model.json")
    write_json_record(tmp_path / "model.json", read_json_record(released, record_type))
    written = json.loads((tmp_path / "model.json").read_text())
    assert keys_in(written) == keys_in(json.loads(released.read_text()))
