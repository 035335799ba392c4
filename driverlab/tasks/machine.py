"""Tasks about this machine."""

import sys

from driverlab.tasks.defining import task


@task()
def doctor() -> None:
    """Say what this machine can run, and how to mend each lack."""
    from driverlab.providers import diagnosis

    sections = diagnosis.examine()
    usable = diagnosis.usable(sections)
    for title, findings in sections.items():
        print(title)
        for finding in findings:
            # One provider is enough.
            mark = "FAIL" if finding.fatal and not usable else "lack" if finding.remedy else "ok"
            print(
                f"  {mark:<5}{finding.subject}: {finding.seen}"
                + (f"\n       {finding.remedy}" if finding.remedy else "")
            )
    if not usable:
        sys.exit(3)


TASKS = [doctor]
