"""`epviewer doctor`, which has no arguments."""

import typer


def doctor() -> None:
    """Check this installation, and say how to mend it.

    It prints the versions, the device and why it was chosen, the models and the caches. It
    downloads nothing. The exit code is 1 if something that epviewer needs is missing or broken.

    \b
    Examples:
      epviewer doctor
    """
    from epviewer.services.doctor.report import examine, format_report

    sections = examine()
    print(format_report(sections))
    if any(finding.is_broken for findings in sections.values() for finding in findings):
        raise typer.Exit(1)
