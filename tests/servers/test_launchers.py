from rides import command, write_job


def test_a_night_runs_in_a_path_with_url_syntax_and_despite_a_damaged_prefect_database(tmp_path):
    home, job = tmp_path / "parent" / "a%20b? #c", write_job(tmp_path, models=["naive"])
    database = home / ".nightcast/prefect/prefect.db"
    database.parent.mkdir(parents=True)
    database.write_bytes(b"not a database" * 100)
    command(home, "run", job)
    assert len(list(home.glob(".nightcast/damaged/*/.nightcast/prefect/prefect.db"))) == 1
    assert database.read_bytes().startswith(b"SQLite")
    assert list(home.parent.iterdir()) == [home]
    assert "naive" in command(home, "predict", job).stdout
