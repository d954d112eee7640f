"""The report: one HTML file that needs nothing else."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path

from markupsafe import Markup

from eigenindex.messages.language import Language
from eigenindex.report.page.contents import Contents, as_json
from eigenindex.report.page.sheets import templates
from eigenindex.report.page.words import words
from eigenindex.report.published import Published, Views

# In this order, as one script.
_SCRIPTS = ("text", "charts", "entities", "what_if", "ranking", "profile", "start")


def render(
    views: Views,
    run: Published,
    say: Language,
    stamp: str,
    siblings: Sequence[tuple[str, str]] = (),
) -> str:
    """The whole page, which opens on the period that `run` shows.

    `stamp` marks the file as ours, and as this run's. `siblings` are the labels and addresses of
    other pages to link to. One with an empty address stands for this page.
    """
    contents = Contents(views, run, say)
    own = "".join(_read(f"scripts/{name}.js") for name in _SCRIPTS)
    scripts = [_read("vendor/chart.umd.min.js"), f'"use strict";\n{own}']
    digests = (hashlib.sha256(script.encode()).digest() for script in scripts)
    return (
        templates()
        .get_template("page.html")
        .render(
            run=run,
            say=say,
            stamp=stamp,
            siblings=siblings,
            contents=contents,
            data=as_json({"periods": []} | contents.data | {"words": words(run, say)}),
            style=Markup(_read("page.css")),
            scripts=map(Markup, scripts),
            hashes=[base64.b64encode(digest).decode() for digest in digests],
        )
    )


def _read(name: str) -> str:
    return (Path(__file__).parent / name).read_text("utf-8")
