"""The rules of the CSI contract. The specification is cited only for what it says.

The modules of this package hold the functions that judge a record by them.
"""

from driverlab.scenario.checks.rules import PRACTICE, Rule, Severity, declaring

MUST, SHOULD, KUBERNETES = "CSI specification, MUST", "CSI specification, SHOULD", "what Kubernetes relies on"
ALL: list[Rule] = []
_rule = declaring("csi", ALL)

# Each answer, as it is given.
PUBLISH_MOUNTS = _rule("publish-mounts", "After NodePublishVolume has answered OK, the volume is at its target.", MUST)
MOUNTS_ONCE = _rule("mounts-once", "Staging or publishing a volume again adds no mount.", MUST)
OVERLAP_MOUNTS_ONCE = _rule("overlap-mounts-once", "Calls for one target that overlap mount it once.", KUBERNETES)
UNPUBLISH_UNMOUNTS = _rule("unpublish-unmounts", "NodeUnpublishVolume undoes the work of publishing.", MUST)
REMOVES_TARGET = _rule("unpublish-removes-target", "NodeUnpublishVolume deletes what was made at the target.", MUST)
UNSTAGE_UNMOUNTS = _rule("unstage-unmounts", "NodeUnstageVolume undoes the work of staging.", MUST)
IDEMPOTENT = _rule("idempotent", "A call that has succeeded succeeds again, with the same result.", MUST)
ERROR_FORM = _rule("error-form", "An error has a message, and no details.", MUST)
ERROR_LEAVES_NOTHING = _rule("error-leaves-nothing", "A publish that fails for good leaves no mount.", KUBERNETES)
CAPACITY = _rule("capacity", "A volume is at least as large as was required, and no larger than the limit.", MUST)

# A volume's lifecycle.
USABLE = _rule("volume-usable", "A volume can be made and published, and a pod can use it.", KUBERNETES)
ANSWERS = _rule("answers", "A call is answered.", KUBERNETES)
RETRY_SUCCEEDS = _rule("retry-succeeds", "Once a fault is over, a call that is retried succeeds.", KUBERNETES)
RETRY_COMPLETES = _rule("retry-completes", "A retried call leaves the volume as a clean one does.", MUST)
RELEASES = _rule("releases", "A volume can be unpublished, unstaged, detached and deleted.", KUBERNETES)
STARTS_AGAIN = _rule("starts-again", "A driver that was killed starts again.", KUBERNETES)
SURVIVES = _rule("survives", "A published volume stays usable across restarts and republishes.", KUBERNETES)
KEEPS_DATA = _rule("keeps-data", "What was synced to a persistent volume is there for its next pod.", KUBERNETES)
ISOLATED = _rule("isolated", "Volumes do not show or change each other's data.", KUBERNETES)
NO_EMPTY_SUCCESS = _rule("no-empty-success", "A volume that cannot be filled is refused, not left empty.", KUBERNETES)

# What is left afterwards.
LEAKS_VOLUME = _rule(
    "leaks-volume", "Each volume that is created is deleted with its claim, unless retained.", KUBERNETES
)
BACKEND_LEAKS = _rule(
    "backend-leaks", "The backend keeps no volume, snapshot or attachment that has been undone.", KUBERNETES
)
BACKEND_DOUBLES = _rule("backend-doubles", "No more than one volume is made in the backend for one name.", MUST)
LEAKS_MOUNT = _rule("leaks-mount", "Unpublishing and unstaging leave no mount of the volume.", MUST)
LEAKS_FOLDER = _rule("leaks-folder", "A deleted volume leaves no directory of its own on the node.", KUBERNETES)
LEAKS_LOOP = _rule("leaks-loop-device", "A deleted volume leaves no loop device.", KUBERNETES)
GROWTH = _rule("growth", "Processes, descriptors and API objects do not pile up from one volume to the next.", PRACTICE)
MEMORY = _rule("memory-growth", "Memory does not pile up from one volume to the next.", PRACTICE, Severity.WARNING)
LOGS_CREDENTIALS = _rule("logs-credentials", "Passwords, keys and tokens stay out of the log.", SHOULD)
LOGS_SECRET_DATA = _rule("logs-secret-data", "A Secret's other values stay out of the log.", SHOULD, Severity.WARNING)

# Features.
READ_ONLY = _rule("read-only", "With `readonly` set, the volume is published read-only.", MUST)
READ_ONLY_ON_NODE = _rule("read-only-on-node", "A read-only mount is so on the node too.", PRACTICE, Severity.WARNING)
MOUNT_OPTIONS = _rule("mount-options", "A mount option is applied or refused.", KUBERNETES, Severity.WARNING)
FILESYSTEM = _rule("filesystem", "A volume has the filesystem that was asked for.", KUBERNETES)
ACCESS_MODES = _rule("access-modes", "Each access mode works, or is refused.", KUBERNETES)
SUB_PATH = _rule("sub-path", "A pod can mount a part of a volume.", KUBERNETES)
FS_GROUP = _rule("fs-group", "A pod that is not root can use a volume through its fsGroup.", KUBERNETES)
EXPANDS = _rule("expands", "An expanded volume has its new size, and its data.", MUST)
RESTORES = _rule("restores", "A volume made from a snapshot holds what its source held then.", MUST)
CLONES = _rule("clones", "A volume made from another holds what that one held.", MUST)
LISTS = _rule("lists", "A list holds what exists, and its pages keep to max_entries.", MUST)
STATISTICS = _rule("statistics", "A published volume's statistics can be had, with a total and a unit.", MUST)
STATISTICS_ADD_UP = _rule("statistics-add-up", "What is used and available fits the total.", PRACTICE, Severity.WARNING)
IDENTITY = _rule("identity", "The plugin's name, version, node id and limits have the required form.", MUST)
TOPOLOGY = _rule("topology", "A volume's topology uses keys that NodeGetInfo gives.", KUBERNETES)

# Calls that Kubernetes does not make.
MISSING_ARGUMENT = _rule("missing-argument", "A request that lacks a required field is INVALID_ARGUMENT.", MUST)
UNKNOWN_ID = _rule("unknown-id", "An id that names nothing gets the code that its call prescribes.", MUST)
NAME_CONFLICT = _rule("name-conflict", "A name that is taken by something else is ALREADY_EXISTS.", MUST)
OTHER_ARGUMENTS = _rule(
    "republish-conflict", "A publish to a taken target with other arguments is refused.", MUST, Severity.WARNING
)
