"""benchmarks/run_all.py, and that it knows every benchmark."""

import re
import subprocess
import sys

import pytest

from benchmarks import run_all
from benchmarks.run_all import BENCHMARKS, Benchmark
from tests.support.paths import ROOT

SCRIPTS = {
    "passes": "import sys; print('given', *sys.argv[1:])",
    "misses": "print('too slow'); raise SystemExit(1)",
    "crashes": "1 / 0",
}


def test_every_benchmark_that_the_docs_cite_is_run():
    pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
    cited = {
        name
        for page in pages
        for name in re.findall(r"benchmarks/(\w+)\.py", page.read_text("utf-8"))
    }
    assert "scene" in cited
    assert cited - {"run_all"} <= BENCHMARKS.keys()


def test_the_runner_lists_exactly_the_scripts():
    files = (ROOT / "benchmarks").glob("*.py")
    scripts = {file.stem for file in files if "\nif __name__ ==" in file.read_text("utf-8")}
    assert scripts - {"run_all"} == BENCHMARKS.keys()


@pytest.mark.slow
def test_the_runner_goes_on_after_a_failure_and_keeps_each_output(tmp_path, monkeypatch, capsys):
    for name, text in SCRIPTS.items():
        (tmp_path / f"{name}.py").write_text(text)
    benchmarks = {
        "crashes": Benchmark(),
        "lacks": Benchmark(("{labelme}",)),
        "misses": Benchmark(),
        "passes": Benchmark(("{shared}",), optional_arguments=("--earlier", "{earlier}")),
        "rare": Benchmark(only_by_name=True),
    }
    monkeypatch.setattr(run_all, "FOLDER", tmp_path)
    monkeypatch.setattr(run_all, "BENCHMARKS", benchmarks)
    out = tmp_path / "out"
    arguments = [str(tmp_path), "--out", str(out)]

    assert run_all.main(arguments) == 1
    rows = [re.split(r"\s\s+", line)[:2] for line in capsys.readouterr().out.splitlines()[1:]]
    assert rows == [
        ["crashes", "failed"],
        ["lacks", "skipped: it needs --labelme"],
        ["misses", "missed a goal"],
        ["passes", "passed"],
    ]
    assert "ZeroDivisionError" in (out / "crashes.txt").read_text()
    assert (out / "misses.txt").read_text().endswith("too slow\n")
    assert (out / "passes.txt").read_text().endswith(f"given {tmp_path}\n")

    assert run_all.main([*arguments, "passes", "--earlier", str(out)]) == 0
    assert (out / "passes.txt").read_text().endswith(f"given {tmp_path} --earlier {out}\n")


@pytest.mark.slow
def test_every_benchmark_can_be_imported():
    script = f"import epviewer.networks, {', '.join(BENCHMARKS)}"
    process = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT / "benchmarks", capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
