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
    namespace: str | None = None,
    service: str | None = None,
    output: str = "tls",
    days: str = "365",
    force: bool = False,
) -> None:
    """Write a self-signed tls.crt and tls.key for a webhook's Service."""
    from driverlab import pki
    from driverlab.components.catalogue import bundled_files

    if namespace is None or service is None:
        # The defaults are those of the bundled component that needs such a certificate.
        usual = next(step.certificate for file in bundled_files() for step in file.install if step.certificate)
        namespace = usual.namespace if namespace is None else namespace
        service = usual.service if service is None else service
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
