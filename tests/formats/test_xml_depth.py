"""The limit on the nesting of XML, which is checked between the chunks that are parsed."""

import pytest

from epviewer.formats.common import parsing
from epviewer.formats.common.parsing import MAX_NESTING_DEPTH, read_xml
from epviewer.util.errors import UserError


@pytest.mark.parametrize("chunk_letters", [7, 100, parsing.XML_CHUNK_LETTERS])
@pytest.mark.parametrize("prologue", ["", "<!DOCTYPE root>"])
def test_the_limit_is_exact_wherever_the_chunks_end(tmp_path, monkeypatch, chunk_letters, prologue):
    def nested(depth, ending):
        inside = "<a>" * (depth - 1) + "</a>" * (depth - 1)
        file.write_text(f"{prologue}<root><b/>{inside}<b/>{ending}")
        return file

    monkeypatch.setattr(parsing, "XML_CHUNK_LETTERS", chunk_letters)
    file = tmp_path / "a.xml"
    assert [child.tag for child in read_xml(nested(MAX_NESTING_DEPTH, "</root>"))] == list("bab")
    damage_far_on = " " * chunk_letters + "</wrong>"  # which is never reached
    for ending in ("</root>", damage_far_on):
        with pytest.raises(UserError, match="nested beyond the limit"):
            read_xml(nested(MAX_NESTING_DEPTH + 1, ending))
