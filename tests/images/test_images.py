import json
import threading
import urllib.error
import urllib.request

import pytest

from driverlab.images.image import Image
from driverlab.images.layers import digest_of, layer_by_content, tree
from driverlab.images.references import Reference
from driverlab.images.serving import Shelf, registry

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.mark.parametrize(
    ("name", "full"),
    [
        ("busybox", "docker.io/library/busybox:latest"),
        ("a/b:1", "docker.io/a/b:1"),
        ("localhost:5000/a", "localhost:5000/a:latest"),
        ("quay.io/a/b:1@sha256:ab", "quay.io/a/b@sha256:ab"),
    ],
)
def test_references(name, full):
    assert str(Reference.parse(name)) == full


def test_a_layer_depends_on_content_alone(tmp_path):
    def digest(folder, text):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "file").write_text(text)
        return layer_by_content("files", tree(tmp_path / folder, "/app")).digest

    assert digest("a", "same") == digest("b", "same") != digest("c", "other")


def test_the_registry_serves_by_host_tag_and_digest(tmp_path):
    image = Image.empty("amd64").extended(layer_by_content("files", {"file": b"content"}))
    shelf = Shelf(tmp_path / "shelf")
    shelf.put(Reference.parse("quay.io/a/b:1"), image)
    server = registry(shelf, ("127.0.0.1", 0))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def get(path):
        return urllib.request.urlopen(f"http://127.0.0.1:{server.socket.getsockname()[1]}/v2/a/b/{path}").read()

    assert get("manifests/1?ns=quay.io") == get(f"manifests/{image.digest}") == image.manifest
    (layer,) = json.loads(image.manifest)["layers"]
    assert digest_of(get(f"blobs/{layer['digest']}")) == layer["digest"]
    with pytest.raises(urllib.error.HTTPError, match="404"):
        get("manifests/1?ns=docker.io")
    server.shutdown()
