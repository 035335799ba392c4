"""The one tenant user: a password, rights, and tokens that expire."""

import base64
import json
import secrets
import time
from pathlib import Path

from runtime.common import durable
from runtime.vcd_simulator.cloud import Refused, forbidden

VIEW_VAPP = "vApp: View"
CREATE_DISK, DELETE_DISK = "Organization vDC Disk: Create", "Organization vDC Disk: Delete"
SHARED_DISK = "Organization VDC: Create a Shared Disk"
VIEW_CLUSTER, EDIT_CLUSTER = "View: CSE:NATIVECLUSTER", "Edit: CSE:NATIVECLUSTER"
RIGHTS = (
    VIEW_VAPP,
    CREATE_DISK,
    DELETE_DISK,
    SHARED_DISK,
    VIEW_CLUSTER,
    EDIT_CLUSTER,
    "Full Control: CSE:NATIVECLUSTER",
)
ORG, VDC = "simulated-org", "simulated-vdc"
TOKEN_SECONDS = 24 * 3600


class Account:
    def __init__(self, user: str, password: str, folder: Path) -> None:
        self.user, self.password = user, password
        self.rights = set(RIGHTS)
        # A cloud's sessions do not end because a node of one of its tenants is drained, as the simulator's may be.
        self._file = folder / "sessions.json"
        self.tokens: dict[str, float] = json.loads(self._file.read_bytes()) if self._file.exists() else {}
        self.logins = 0

    def log_in(self, authorization: str) -> str:
        if authorization.partition(" ")[2] != base64.b64encode(f"{self.user}@{ORG}:{self.password}".encode()).decode():
            raise Refused(401, "UNAUTHORIZED", "The user name or the password is wrong.")
        # The Go SDK sends a token as a bearer's only if it is longer than a session id's 32 characters.
        token = secrets.token_urlsafe(48)
        self._keep({**self.tokens, token: time.time() + TOKEN_SECONDS})
        self.logins += 1
        return token

    def end_sessions(self) -> None:
        self._keep({})

    def recognise(self, authorization: str) -> None:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or self.tokens.get(token, 0) < time.time():
            raise Refused(401, "UNAUTHORIZED", "The session has expired, or there is none.")

    def require(self, right: str) -> None:
        if right not in self.rights:
            raise forbidden(f"This operation is denied: it needs the right '{right}'.")

    def _keep(self, tokens: dict[str, float]) -> None:
        self.tokens = tokens
        durable.write(self._file, json.dumps(tokens).encode())
