"""The rules of the chart contract."""

from driverlab.scenario.checks.rules import PRACTICE, Rule, Severity, declaring

HELM, NODES = "what Helm's users rely on", "what a node's owner relies on"
ALL: list[Rule] = []
_rule = declaring("chart", ALL)

# A release's lifecycle.
OPERATIONS = _rule("operations", "Install, upgrade, rollback and uninstall succeed, also when repeated.", HELM)
ANY_NAME = _rule("any-name", "It works under any release name, also the longest, in any namespace.", HELM)
OWN_TESTS = _rule("own-tests", "A release passes its own `helm test`.", HELM)
# It only warns, since the flag drops every new default by design, and --reset-then-reuse-values does not.
REUSED_VALUES = _rule("reused-values", "An upgrade works with `--reuse-values` too.", PRACTICE, Severity.WARNING)
KEEPS_DATA = _rule("keeps-data", "The same install again deletes no definition, namespace, claim or volume.", HELM)
CLUSTER_CLEAN = _rule("cluster-clean", "An uninstall leaves no object, node label or taint behind.", HELM)

# Its nodes.
HOST_CLEAN = _rule("host-clean", "An uninstall leaves no file on a node, but for those declared to stay.", NODES)
HOST_FILES = _rule("host-files", "The host's own files are as they were after an uninstall.", NODES)
SECOND_RUN = _rule("second-run", "A second run on a node changes nothing.", NODES)
UPGRADES = _rule("upgrades", "An upgrade or a rollback leaves a node as a fresh install of that version does.", NODES)
ENDS_WHOLE = _rule("ends-whole", "An installer that is killed, or loses power, finishes at its next run.", NODES)
SERVES_NODES = _rule("serves-nodes", "A node that joins is served, however long its name.", NODES)

# The uninstall race.
INSTALLER_FIRST = _rule("installer-goes-first", "No installer is started once an uninstaller is at work.", NODES)
NO_OVERLAP = _rule("no-overlap", "An installer and an uninstaller never write on one host at once.", NODES)
WAITS = _rule("uninstall-waits", "Helm does not report an uninstall's success while a host is not clean.", HELM)

# Its values.
VALUE_VALID = _rule("value-valid", "Each documented value renders objects that are valid and fit together.", HELM)
VALUE_ALONE = _rule(
    "value-alone", "A switch works by itself, or the chart says what else it needs.", PRACTICE, Severity.WARNING
)
VALUE_EFFECT = _rule("value-effect", "Each documented value has an effect.", PRACTICE, Severity.WARNING)
