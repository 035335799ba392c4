"""The task that makes a webhook's certificate."""

import re
from pathlib import Path

from driverlab.errors import UsageError
from driverlab.flags import whole_number
from driverlab.progress import say
from driverlab.tasks.defining import task

LONGEST_DAYS = 36500


@task()
def tls_cert(
    namespace: str = "ready-webhook",
    service: str = "csi-gcs-webhook-server",
    output: str = "tls",
    days: str = "365",
    force: bool = False,
) -> None:
    """Write a self-signed tls.crt and tls.key for a webhook's Service."""
    from driverlab import pki

    for flag, name in (("--namespace", namespace), ("--service", service)):
        if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", name):
            raise UsageError(f"{flag} {name}: this is not a DNS label.", "Use lower-case letters, digits and hyphens.")
    if whole_number("--days", days) > LONGEST_DAYS:
        raise UsageError(f"--days {days}: the most is {LONGEST_DAYS}.")
    folder = Path(output)
    if not force and (present := [path for path in (folder / "tls.key", folder / "tls.crt") if path.exists()]):
        raise UsageError(f"{present[0]} exists already.", "Add --force to replace it.")
    try:
        pki.service_certificate(service, namespace, int(days)).save(folder, "tls")
    except OSError as error:
        raise UsageError(f"Cannot write to {folder}: {error.strerror}.", "Choose another --output.") from None
    say(f"Wrote {folder / 'tls.crt'} and {folder / 'tls.key'} for {service}.{namespace}.svc, valid for {days} days.")


TASKS = [tls_cert]
