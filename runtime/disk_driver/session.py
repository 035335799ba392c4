"""A session with Cloud Director that renews itself."""

import json
import ssl
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit
from xml.etree import ElementTree

import urllib3
import yaml
from grpc import StatusCode

from runtime.common.serving import Refusal
from runtime.common.vcloud import TOKEN_HEADER, VERSION

CODES = {
    400: StatusCode.FAILED_PRECONDITION,
    401: StatusCode.UNAUTHENTICATED,
    403: StatusCode.PERMISSION_DENIED,
    412: StatusCode.ABORTED,
}


@dataclass(frozen=True)
class Config:
    host: str
    org: str
    vdc: str
    clusterid: str = ""

    @classmethod
    def read(cls, path: Path) -> "Config":
        data: Any = yaml.load(path.read_bytes(), yaml.BaseLoader)
        if not isinstance(data, dict) or not isinstance(vcd := data.get("vcd"), dict):
            raise ValueError(f"{path} needs a `vcd` section")
        if unknown := (data.keys() - {"vcd", "clusterid"}) | (vcd.keys() - {"host", "org", "vdc"}):
            raise ValueError(f"{path} has unknown keys: {', '.join(sorted(unknown))}")
        if missing := [key for key in ("host", "org", "vdc") if not vcd.get(key)]:
            raise ValueError(f"{path} lacks vcd.{missing[0]}")
        if not vcd["host"].startswith("https://"):
            raise ValueError(f"{path}: vcd.host must be an https:// address")
        return cls(**vcd, clusterid=data.get("clusterid", ""))


class Session:
    def __init__(self, config: Config, credentials: Path, authority: Path | None) -> None:
        self.config, self._credentials = config, credentials
        context = ssl.create_default_context(cafile=authority)
        self._pool = urllib3.PoolManager(maxsize=16, ssl_context=context, retries=False, timeout=urllib3.Timeout(5, 60))
        self._lock = threading.Lock()
        self._token: str | None = None

    def request(
        self, method: str, url: str, body: bytes | None = None, headers: dict[str, str] | None = None
    ) -> urllib3.BaseHTTPResponse:
        """A request that got a 401 was not acted on, so sending it again with a new token repeats no work."""
        stale = None
        for _ in range(2):
            token = self._fresh_token(stale)
            response = self._send(method, url, body, {"Authorization": f"Bearer {token}", **(headers or {})})
            if response.status != 401:
                break
            stale = token
        return _checked(response)

    def _fresh_token(self, stale: str | None) -> str:
        with self._lock:
            if self._token is None or self._token == stale:
                self._token = None
                # Read at each login, so that a changed Secret needs no restart.
                try:
                    user, password = (
                        (self._credentials / name).read_text().rstrip("\r\n") for name in ("username", "password")
                    )
                except OSError as error:
                    raise Refusal(StatusCode.UNAUTHENTICATED, f"there are no credentials: {error}") from None
                basic = urllib3.make_headers(
                    basic_auth=f"{user}@{self.config.org}:{password}".encode().decode("latin-1")
                )
                path = "/cloudapi/1.0.0/sessions" + "/provider" * (self.config.org.lower() == "system")
                self._token = _checked(self._send("POST", path, None, basic)).headers[TOKEN_HEADER]
            return self._token

    def _send(self, method: str, url: str, body: bytes | None, headers: dict[str, str]) -> urllib3.BaseHTTPResponse:
        url = urljoin(self.config.host, url)
        if urlsplit(url).hostname != urlsplit(self.config.host).hostname or not url.startswith("https://"):
            raise Refusal(StatusCode.INTERNAL, f"Cloud Director linked to another host: {url}")
        accept = "application/json" if "/cloudapi/" in url else "application/*+xml"
        try:
            return self._pool.request(
                method, url, body=body, headers={"Accept": f"{accept};version={VERSION}", **headers}
            )
        except urllib3.exceptions.HTTPError as error:
            raise Refusal(StatusCode.UNAVAILABLE, f"Cloud Director does not answer: {error}") from None


def _checked(response: urllib3.BaseHTTPResponse) -> urllib3.BaseHTTPResponse:
    if response.status < 300:
        return response
    try:
        error = (
            json.loads(response.data)
            if response.data.startswith(b"{")
            else ElementTree.fromstring(response.data).attrib
        )
    except (ValueError, ElementTree.ParseError):
        error = {}
    code = (
        StatusCode.ABORTED
        if error.get("minorErrorCode") == "BUSY_ENTITY"
        else CODES.get(response.status, StatusCode.UNAVAILABLE)
    )
    raise Refusal(code, f"Cloud Director answered {response.status}: {error.get('message', '')}")
