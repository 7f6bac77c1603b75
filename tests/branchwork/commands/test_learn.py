def test_a_batch_with_no_decisions_is_told_to_review_some(cli, tmp_path):
    (tmp_path / "mine.yaml").write_text("size: 1")
    cli("batch", "add", tmp_path / "mine.yaml")
    [found] = cli("learn", "mine", "--json").lines
    assert (found["accepts"], found["better"]) == (0, False) and "branchwork review" in found["advice"]
