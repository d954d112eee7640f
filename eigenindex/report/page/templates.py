"""The page's Jinja templates, and the ways in which values get into them safely.

Users' names and labels reach the page in HTML, in attributes and in JSON, and must stay text in
all three.
"""

import json
import math
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from eigenindex.report.blocks import Chart, shortened, visible

Json = dict[str, Any]  # an object for the page's script

_WIDEST_LABEL = 100


@cache
def templates() -> Environment:
    """Give the templates. Whatever is not marked as finished HTML is escaped in them."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_without_control_characters,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"prose": _prose, "plain": _plain}
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment


def as_json(value: object) -> Markup:
    """Write compact JSON that is safe in a script element, and between single quotes."""
    return htmlsafe_json_dumps(
        value, json.dumps, ensure_ascii=False, allow_nan=False, separators=(",", ":")
    )


def _without_control_characters(value: object) -> str:
    if isinstance(value, Markup):
        return value
    return visible(value)


def _prose(text: str) -> Markup:
    """A sentence, with what stands between backticks set as code."""
    text = visible(text)
    pieces: list[str] = [text]
    if text.count("`") % 2 == 0:  # otherwise one of them is part of a name
        pieces = text.split("`")
        pieces[1::2] = [Markup("<code>{}</code>").format(code) for code in pieces[1::2]]
    return Markup().join(pieces)


def _plain(value: Any) -> Any:
    """A chart, or a piece of one, as JSON can hold it, with no more digits than can be seen."""
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, Chart):
        # The note is set as HTML beside the chart.
        return {name: _plain(field) for name, field in vars(value).items() if name != "note"}
    if isinstance(value, str):
        return shortened(value, _WIDEST_LABEL)
    if not isinstance(value, float):
        return [_plain(item) for item in value]
    if not math.isfinite(value):
        return None
    return float(f"{value:.7g}")
