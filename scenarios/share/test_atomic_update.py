from driverlab.scenario import contains, equals

from .vocabulary import deadline, reading, share_scenario, shared

ROUNDS = 12

# Each value is its version, padding and its version again, so a torn one cannot pass for a whole one.
READER = r"""
whole() { [ -n "$1" ] && [ "${1%%:*}" = "${1##*:}" ]; }
while :; do
  for key in left right; do
    value=$(tr -s x 2>/dev/null <"$0/$key") || continue
    whole "$value" || echo "torn $key"
  done
  pair=$(cd -P "$0/..data" 2>/dev/null || cd "$0"; cut -d: -f1 left right 2>/dev/null) || continue
  set -- $pair
  [ "$1" = "$2" ] || echo "mixed versions $1 and $2"
  [ "$1" = "$last" ] || echo "read version $1"
  last=$1
done
"""


def version(number):
    padding = "x" * (50_000 if number % 2 else 0)
    return dict.fromkeys(("left", "right"), f"{number:03}:{padding}:{number:03}")


@share_scenario(
    "atomic-update",
    "A reader sees the old version or the new one, whole",
    promise="Secrets and ConfigMaps are stored on disk as Kubernetes itself stores them.",
)
def test_atomic_update(lab):
    secret = shared(lab, data=version(0)).source
    pod = reading(lab, secret.files)
    reader = pod.start("sh", "-c", READER, f"/data/{secret.folder}")

    with lab.step("Alternate long and short values in two keys while a reader loops"):
        for number in range(1, ROUNDS + 1):
            secret.write(version(number))
            lab.eventually(reader, contains(f"read version {number:03}"), within=deadline(lab, "update"))

    with lab.stricter("No read was torn, and no pair was mixed"):
        faults = reader.map(lambda log: {line for line in log.splitlines() if not line.startswith("read version")})
        lab.expect(faults.named("the reader's complaints"), equals(set()))
