"""Running the checks, each in a process of its own, and laying out what they found."""

import gc
import json
import os
import pkgutil
import subprocess
import sys
import textwrap
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

from epviewer.services.doctor import library_checks, model_checks
from epviewer.services.doctor.findings import Finding
from epviewer.util.errors import cause

Check = Callable[[], Iterator[Finding]]

SECTIONS: dict[str, tuple[Check, ...]] = {
    "Versions": (library_checks.check_versions,),
    "Libraries": (
        library_checks.check_loading,
        library_checks.check_window,
        library_checks.check_renderer,
    ),
    "Device": (model_checks.check_device, model_checks.check_processor),
    "Models": (model_checks.check_shipped_models, model_checks.check_networks),
    "Caches": (model_checks.check_caches,),
}
CHECK_SECONDS = 180  # a first import of torch, under a virus scanner, can take a minute
FINDING_MARK = "finding:"  # libraries print too
SUBJECT_WIDTH = 16
LINE_WIDTH = 100


def examine() -> dict[str, list[Finding]]:
    """What all the checks find, by section."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        results = {title: pool.map(run_apart, checks) for title, checks in SECTIONS.items()}
        return {
            title: [finding for findings in section for finding in findings]
            for title, section in results.items()
        }


def run_apart(check: Check) -> list[Finding]:
    """What a check finds in a process of its own, up to where it crashes or hangs, if it does."""
    command = [sys.executable, "-P", "-m", __name__, f"{check.__module__}:{check.__name__}"]
    try:
        done = subprocess.run(command, capture_output=True, timeout=CHECK_SECONDS)
    except subprocess.TimeoutExpired as error:
        return [*_read_findings(error.stdout or b""), _unfinished(check, "it hangs")]
    findings = _read_findings(done.stdout)
    if done.returncode:
        last_words = done.stderr.decode(errors="replace").strip().splitlines()[-1:]
        reason = ": ".join([f"it crashed with code {done.returncode}", *last_words])
        findings.append(_unfinished(check, reason))
    return findings


def format_report(sections: dict[str, list[Finding]]) -> str:
    """Each section's findings, and then all that can be mended. Commands are never wrapped."""
    lines = []
    for title, findings in sections.items():
        lines += [title, *map(_format_finding, findings), ""]
    everything = [finding for findings in sections.values() for finding in findings]
    to_mend = [finding for finding in everything if finding.mend or finding.is_broken]
    lines.append("To mend" if to_mend else "Nothing is missing.")
    first_by_advice: dict[str, Finding] = {}  # one fault often shows in several checks
    for finding in sorted(to_mend, key=lambda finding: not finding.is_broken):
        first_by_advice.setdefault(finding.mend or finding.text, finding)
    for advice, finding in first_by_advice.items():
        need = "" if finding.is_broken else " (optional)"
        lines.append(f"  {finding.subject}{need}: " + advice.replace("\n", "\n    "))
    return "\n".join(lines)


def _format_finding(finding: Finding) -> str:
    mark = "!" if finding.is_broken else " "
    return textwrap.fill(
        finding.text,
        LINE_WIDTH,
        initial_indent=f"{mark} {finding.subject:{SUBJECT_WIDTH - 1}} ",
        subsequent_indent=" " * (SUBJECT_WIDTH + 2),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _read_findings(output: bytes) -> list[Finding]:
    lines = output.decode(errors="replace").splitlines()
    marked = (line.removeprefix(FINDING_MARK) for line in lines if line.startswith(FINDING_MARK))
    return [Finding(**json.loads(line)) for line in marked]


def _unfinished(check: Check, reason: str) -> Finding:
    subject = check.__name__.removeprefix("check_").replace("_", " ")
    return Finding(subject, f"could not be checked: {reason}", is_broken=True)


def _print_findings(check: Check) -> None:
    """The child's side of `run_apart`."""

    def send(finding: Finding) -> None:
        print(f"\n{FINDING_MARK}{json.dumps(asdict(finding))}", flush=True)

    try:
        for finding in check():
            send(finding)
    except Exception as error:  # a broken library may raise anything
        send(_unfinished(check, cause(error)))


if __name__ == "__main__":
    # Collecting garbage, and unloading the libraries at the end, would take a third of the time.
    gc.disable()
    _print_findings(pkgutil.resolve_name(sys.argv[1]))
    os._exit(0)
