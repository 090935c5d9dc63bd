"""Sets epviewer up in .venv, and runs or tests it. It needs nothing but Python.

python run.py                     open the window
python run.py dinner.jpg          watch a pursuit; with no display, write a picture to out/
python run.py my-photos/          label a folder
python run.py COMMAND ...         any command of epviewer, such as detect or doctor

python run.py test                check style, types and imports, and run every test
python run.py test-quick          run the tests that are quick, and need no download
python run.py test-lowest         run those on the lowest versions that pyproject.toml allows
python run.py setup [--torch B]   set up again; B is a build of torch, such as cpu or cu130
"""

import sys

MIN_PYTHON = (3, 11)

if __name__ == "__main__":
    # An older Python must get this far, so this file keeps to the syntax of any.
    if sys.version_info < MIN_PYTHON:
        found = sys.version.split()[0]
        sys.exit("epviewer needs Python 3.11 or newer, and this is " + found)

    from scripts.launcher.tasks import main

    sys.exit(main(sys.argv[1:], usage=__doc__))
