from triage.evaluation.benches import casework


def test_every_act_is_measured_on_one_case(monkeypatch):
    monkeypatch.delenv("DJANGO_SETTINGS_MODULE")  # its processes are a real installation
    figures = casework.run({"episodes": [100], "repeats": 1, "database_url": None})
    assert figures["rows_written"] == figures["case_episodes"] >= 50
    for act in ("verdict_on_the_page", "withdrawal", "verdict_by_api", "clearing_a_tenth"):
        assert figures[act].keys() == {
            "answer_ms",
            "seconds_until_done",
            "sensor_median_ms",
            "sensor_worst_ms",
        }
    assert figures["baseline_page_ms"].keys() == figures["server_peak_mb"].keys() == {"100"}
