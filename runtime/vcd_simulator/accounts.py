"""The one tenant user: a password, rights, and tokens that expire."""

import base64
import secrets
import time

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
    def __init__(self, user: str, password: str) -> None:
        self.user, self.password = user, password
        self.rights = set(RIGHTS)
        self.tokens: dict[str, float] = {}
        self.logins = 0

    def log_in(self, authorization: str) -> str:
        if authorization.partition(" ")[2] != base64.b64encode(f"{self.user}@{ORG}:{self.password}".encode()).decode():
            raise Refused(401, "UNAUTHORIZED", "The user name or the password is wrong.")
        token = secrets.token_urlsafe(24)
        self.tokens[token] = time.time() + TOKEN_SECONDS
        self.logins += 1
        return token

    def recognise(self, authorization: str) -> None:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or self.tokens.get(token, 0) < time.time():
            raise Refused(401, "UNAUTHORIZED", "The session has expired, or there is none.")

    def require(self, right: str) -> None:
        if right not in self.rights:
            raise forbidden(f"This operation is denied: it needs the right '{right}'.")
