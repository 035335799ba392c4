from driverlab.components.installation import Installation, Piece, Release, Undo

RELEASED = """{"format": 1, "name": "x", "folder": "/x", "workloads": [], "csi": null, "fingerprint": "f", "pieces": [
 {"kind": "Namespace", "name": "n", "namespace": null, "api_version": "v1", "argv": []},
 {"kind": "helm", "name": "r", "namespace": "n", "api_version": "", "argv": []},
 {"kind": "run", "name": "", "namespace": null, "api_version": "", "argv": ["./undo", "-f"]}]}"""


def test_a_record_of_the_first_release_opens_with_typed_pieces():
    record = Installation.model_validate_json(RELEASED)
    namespace = Piece(kind="Namespace", name="n", api_version="v1")
    assert record.pieces == [namespace, Release(name="r", namespace="n"), Undo(argv=("./undo", "-f"))]
    assert Installation.model_validate_json(record.model_dump_json()) == record
