def test_passes(lab):
    assert lab.nodes
