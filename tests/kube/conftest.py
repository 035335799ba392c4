import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from kubernetes.client import Configuration

from driverlab.kube import Client

PODS = "/api/v1/pods"


def pod(name, version):
    return {"metadata": {"name": name, "uid": name, "resourceVersion": str(version)}}


def listing(version, *items, following=None):
    return 200, {"metadata": {"resourceVersion": str(version), "continue": following}, "items": items}


def resources(kind):
    return 200, {"resources": [{"kind": kind, "name": f"{kind.lower()}s", "namespaced": True}]}


class Server(ThreadingHTTPServer):
    """An API server that gives each path's `answers` in turn, the last one for ever, and streams `events`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.answers = {"/api/v1": [resources("Pod")]}
        self.asked, self.events = [], queue.Queue()
        self.client = Client(Configuration(host=f"http://127.0.0.1:{self.server_port}"))

    def queries(self, *, watch=False):
        return [query for path, query in self.asked if path == PODS and ("watch" in query) == watch]


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        self.server.asked.append((url.path, query))
        if "watch" in query:
            self.begin(200, {"Transfer-Encoding": "chunked"})
            while event := self.server.events.get():
                line = json.dumps(dict(zip(("type", "object"), event, strict=True))).encode() + b"\n"
                self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))
            self.wfile.write(b"0\r\n\r\n")
            return
        answers = self.server.answers[url.path]
        status, body = answers.pop(0) if len(answers) > 1 else answers[0]
        data = json.dumps(body).encode()
        self.begin(status, {"Content-Length": len(data), **body.get("headers", {})})
        self.wfile.write(data)

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in {**headers, "Connection": "close"}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.events.put(None)
        server.shutdown()
