"""Tasks about this machine."""

import sys

from driverlab import locations
from driverlab.errors import UsageError
from driverlab.tasks.defining import task


@task()
def doctor() -> None:
    """Say what this machine can run, and how to fix what is missing."""
    from driverlab.providers import diagnosis

    sections = diagnosis.examine()
    usable = diagnosis.usable(sections)
    for title, findings in sections.items():
        print(title)
        for finding in findings:
            # One provider is enough.
            mark = "FAIL" if finding.fatal and not usable else "missing" if finding.remedy else "ok"
            print(
                f"  {mark:<8}{finding.subject}: {finding.seen}"
                + (f"\n          {finding.remedy}" if finding.remedy else "")
            )
    if not usable:
        sys.exit(3)


@task()
def prune(days: str | None = None) -> None:
    """Free what the cache no longer needs: earlier builds of images, and downloads that have long gone unused."""
    from driverlab.providers import pruning

    if days is not None and not days.isdecimal():
        raise UsageError(f"--days {days}: this is not a whole number.")
    count, freed = pruning.prune(pruning.DAYS if days is None else int(days))
    left = pruning.in_words(pruning.room_taken(locations.cache()))
    print(f"Removed {count} of the cache's entries, and freed {pruning.in_words(freed)}. It now takes {left}.")


prune.help = {"days": "Downloads and pulled images go when they have not been used for this many days (default 30)."}
TASKS = [doctor, prune]
