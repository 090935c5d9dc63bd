"""The manual's links, pictures and options are those of today's files and commands."""

import re
import shlex

import pytest
import typer
from PIL import Image

from epviewer.cli.parser import app
from tests.support.paths import ROOT

README = ROOT / "README.md"
DOCS = sorted((ROOT / "docs").rglob("*.md"))
PAGES = [*ROOT.glob("*.md"), *DOCS, ROOT / "data/README.md"]
CODE_BLOCK = re.compile(r"^ *```.*?^ *```", re.DOTALL | re.MULTILINE)
MAX_ANIMATION_BYTES = 1_500_000


def prose_of(page):
    return CODE_BLOCK.sub("", page.read_text("utf-8"))


def links_of(page):
    """Each link within the repository, as a path and an anchor."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page)))
    parts = [target.partition("#") for target in targets if "://" not in target]
    return [((page.parent / path).resolve() if path else page, anchor) for path, _, anchor in parts]


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands():
    return typer.main.get_group(app).commands


def options_of(command):
    names = [name for one in command.params for name in (*one.opts, *one.secondary_opts)]
    return {name for name in names if name.startswith("--")}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_leads_somewhere(page):
    broken = [
        f"{path.name}#{anchor}"
        for path, anchor in links_of(page)
        if not path.exists() or (anchor and anchor not in anchors_of(path))
    ]
    assert broken == []


def test_the_readme_lists_every_page_and_every_picture_is_shown():
    assert set(DOCS) - {path for path, _ in links_of(README)} == set()
    linked = {path for page in PAGES for path, _ in links_of(page)}
    assert set((ROOT / "docs/screenshots").glob("[!.]*")) - linked == set()


def test_the_animation_moves_and_is_small():
    file = ROOT / "docs/screenshots/demo.webp"
    with Image.open(file) as animation:
        assert animation.n_frames > 10
    assert file.stat().st_size < MAX_ANIMATION_BYTES


def test_every_command_in_the_manual_has_the_options_that_it_is_given():
    by_name = commands()
    text = "\n".join(page.read_text("utf-8") for page in (README, *DOCS))
    lines = re.findall(r"^epviewer \S.*", "\n".join(CODE_BLOCK.findall(text)), re.MULTILINE)
    assert len(lines) > 50
    for line in lines:
        command = by_name.get(shlex.split(line, comments=True)[1], by_name["open"])
        given = set(re.findall(r"--[a-z-]+", line.partition("#")[0])) - {"--help", "--version"}
        assert given <= options_of(command), line


def test_every_option_is_in_the_manual():
    written = {name for page in DOCS for name in re.findall(r"--[a-z-]+", page.read_text("utf-8"))}
    written.add("--photos")  # the default, which undoes --no-photos
    missing = {name: options_of(command) - written for name, command in commands().items()}
    assert {name: options for name, options in missing.items() if options} == {}
