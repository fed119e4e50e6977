from endostudio.platform import scratch


def test_only_folders_that_nobody_holds_are_cleared(settings, tmp_path):
    settings.SCRATCH_DIR = tmp_path
    for name in ("12-1", "training"):
        (tmp_path / name / "inner").mkdir(parents=True)
    with scratch.folder("13-1"):
        scratch.clear_abandoned()
        assert {path.name for path in tmp_path.iterdir()} == {"13-1", "training"}
    assert [path.name for path in tmp_path.iterdir()] == ["training"]
