from triage.evaluation.benches import subjects


def test_each_estate_is_timed_by_file_and_by_post(django_db_blocker):
    with django_db_blocker.unblock():
        figures = subjects.run({"hosts": [12, 3], "alerts": 30, "database_url": None})
    assert list(figures) == ["3", "12", "most_against_fewest"]
    assert all(list(each) == ["file", "posts"] and min(each.values()) > 0 for each in figures.values())
