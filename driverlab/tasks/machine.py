"""Tasks about this machine."""

import sys

from driverlab.tasks.defining import task


@task()
def doctor() -> None:
    """Say what this machine can run, and how to mend each lack."""
    from driverlab.providers import diagnosis

    sections = diagnosis.examine()
    for title, findings in sections.items():
        print(title)
        for finding in findings:
            mark = "FAIL" if finding.fatal else "lack" if finding.remedy else "ok"
            print(
                f"  {mark:<5}{finding.subject}: {finding.seen}"
                + (f"\n       {finding.remedy}" if finding.remedy else "")
            )
    if not diagnosis.usable(sections):
        sys.exit(3)


TASKS = [doctor]
