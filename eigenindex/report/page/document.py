"""Writing the report as one HTML file, which holds its styles, scripts and data.

The page needs no network, and its content security policy lets it use none. Without scripts it
still shows the sections of one period and the top of the ranking.
"""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path

from markupsafe import Markup

from eigenindex.messages.language import Language
from eigenindex.report.page.contents import choose_contents
from eigenindex.report.page.templates import as_json, templates
from eigenindex.report.page.words import script_words
from eigenindex.report.published import Published, Views

# These are joined in this order as one script, in which all share their names.
_SCRIPTS = (
    "text",
    "tables",
    "chart_parts",
    "chart_kinds",
    "biplot",
    "charts",
    "entities",
    "what_if",
    "ranking",
    "profile",
    "indicators",
    "moves",
    "start",
)


def render(
    views: Views,
    run: Published,
    say: Language,
    stamp: str,
    siblings: Sequence[tuple[str, str]] = (),
) -> str:
    """Give the whole page.

    Args:
        views: The open views of the run, or of one segment.
        run: The same as seen in the period that the page opens on.
        say: The language.
        stamp: What marks the file as ours, and as this run's.
        siblings: The label and address of each segment's page. This page's address is empty.
    """
    contents = choose_contents(views, run, say)
    our_script = "".join(_read(f"scripts/{name}.js") for name in _SCRIPTS)
    scripts = [_read("vendor/chart.umd.min.js"), f'"use strict";\n{our_script}']
    template = templates().get_template("page.html")
    return template.render(
        run=run,
        say=say,
        stamp=stamp,
        siblings=siblings,
        contents=contents,
        data=as_json(contents.data | {"words": script_words(run, say)}),
        style=Markup(_read("page.css")),
        scripts=map(Markup, scripts),
        hashes=map(_policy_hash, scripts),
    )


def _policy_hash(script: str) -> str:
    """The digest by which the page's security policy allows this script, and no other."""
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


def _read(name: str) -> str:
    return (Path(__file__).parent / name).read_text("utf-8")
