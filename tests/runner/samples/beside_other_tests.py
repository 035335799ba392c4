def test_plain(tmp_path):
    assert tmp_path.is_dir()


def test_nodes(lab):
    assert len(lab.nodes) == 2
