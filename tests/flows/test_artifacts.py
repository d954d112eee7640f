"""What a flow run leaves to read in the UI."""

from xml.etree import ElementTree

import pytest

from eigenindex import InputError
from tests.support import factor_data

pytestmark = pytest.mark.xdist_group("prefect")


@pytest.mark.long
def test_artifacts_say_where_the_rest_is_in_the_language_asked(flows, api, project, monkeypatch):
    flows.run_index(project.index(factor_data()).definition)
    about = api.descriptions(api.runs(project)[0]["id"])["x-ranking"]
    assert "top 10 only" in about
    assert project.sql(about.splitlines()[-1])["rank"].to_list() == list(range(1, 61))

    monkeypatch.setenv("EIGENINDEX_LANG", "zh")
    flows.run_index(project.definition, force=True)
    english, chinese = (api.descriptions(run["id"]) for run in api.runs(project))
    assert chinese.keys() == english.keys()
    assert not any(text.isascii() for text in chinese.values())
    with pytest.raises(InputError):
        flows.run_index(project.change("UPDATE t SET a = 1").define(gates="off").definition)
    run = api.runs(project)[2]
    assert "未能完成排名" in api.artifacts(run["id"])["x-problems"]
    assert not run["state"]["message"].isascii()


def test_a_published_run_stays_a_success_if_its_artifacts_fail(flows, api, project, monkeypatch):
    monkeypatch.setattr("eigenindex.flows.artifacts.artifact_key", lambda *_: "Not A Key")
    assert flows.run_index(project.index(factor_data()).definition).status == "published"
    (run,) = api.runs(project)
    assert run["state_name"] == "Completed"
    assert not api.artifacts(run["id"])


@pytest.mark.parametrize(
    "text",
    [
        "<img src=x> **b** _i_ `c` ~~s~~",
        "[link](there) ![image](there) &amp; a|b \\*",
        "# heading",
        "- item",
        "1. item",
        "> quote",
        "北京 http://example.org",
    ],
)
def test_users_text_stays_text_in_markdown(flows, text):
    from markdown_it import MarkdownIt

    from eigenindex.flows.artifacts import as_markdown

    html = MarkdownIt().enable(["table", "strikethrough"]).render(as_markdown(text))
    paragraph = ElementTree.fromstring(html)
    assert (paragraph.tag, paragraph.text, len(paragraph)) == ("p", text, 0)
