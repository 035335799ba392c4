"""The rules of the admission contract. The modules of this package judge a record by them."""

from driverlab.scenario.checks.rules import PRACTICE, Rule, Severity, declaring

KUBERNETES, GUIDE = "what Kubernetes relies on", "Kubernetes' good practices for admission webhooks"
ALL: list[Rule] = []
_rule = declaring("admission", ALL)

# Each answer.
ANSWERS = _rule("answers", "Any valid object is admitted or denied in time, with no error.", KUBERNETES)
EXPECTED = _rule("as-declared", "Each sample is changed or denied as the component says.", "component.yaml")
VALID = _rule("valid-mutation", "A patch applies, and leaves the object valid.", KUBERNETES)
IDEMPOTENT = _rule("idempotent", "An object that has been mutated is not changed again.", GUIDE)
UNKNOWN_FIELDS = _rule("keeps-unknown-fields", "A patch keeps the fields that the webhook does not know.", GUIDE)
KEEPS = _rule("keeps-entries", "A patch keeps what the object brought in its lists and maps.", "driverlab")
FRESH_SETUP = _rule("fresh-setup", "An object whose set-up is new is not admitted wrongly in silence.", "driverlab")
UPDATES = _rule("allows-updates", "An object that exists can be updated, even one older than the webhook.", KUBERNETES)
DRY_RUN = _rule("dry-run", "A dry run has no side effect.", KUBERNETES)

# While it is down.
COMES_BACK = _rule("comes-back", "With all of its pods gone, new ones can be made.", GUIDE)
SPARES_SYSTEM = _rule("spares-kube-system", "kube-system and the nodes' leases work while the webhook is down.", GUIDE)
FAILURE_POLICY = _rule("failure-policy", "While it is down, requests fare as its failure policy says.", KUBERNETES)

# Its upkeep.
AVAILABLE = _rule(
    "stays-available", "No request fails during a rolling upgrade or a certificate's renewal.", "driverlab"
)
TRUSTED = _rule("trusted", "Each replica serves a certificate that the CA bundle vouches for.", KUBERNETES)
RELOADS = _rule("reloads-certificate", "A renewed certificate is served with no restart.", PRACTICE, Severity.WARNING)
RECOVERS = _rule("recovers", "After an outage of the API server it answers as before.", KUBERNETES)
WATCH_GAP = _rule("watch-gap", "It catches up with what changed or went while its watch was broken.", KUBERNETES)
UNINSTALLS = _rule("uninstalls", "Uninstalling leaves no configuration that calls the webhook.", KUBERNETES)
