"""The examples of docs/python.md, run in their order."""

from tests.end_to_end.test_manual import blocks


def test_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in blocks("python.md", "python"):
        exec(example, names)
    ranking = names["index"].rank(names["frame"])
    assert ranking["town"].to_list() == ["Cork", "Ely", "Ayr", "Deal", "Bute"]
    assert names["by_country"].segments == ["abroad", "home"]
    assert names["summary"].rows_ranked == 5
    assert names["model"][0].index_.table("weights")["weight"].sign().to_list() == [1, -1]
