def test_faults_work_and_are_undone_even_after_a_failure(perform, tmp_path):
    results, output = perform("faults", status=1)
    verdicts = [result["verdict"] for result in results.values()]
    assert verdicts == ["passed", "passed", "inconclusive", "passed"], output
    history = (
        tmp_path / "driverlab-report" / results["fails-with-faults-in-force"]["folder"] / "history.json"
    ).read_text()
    assert "node-2 is removed" in history
