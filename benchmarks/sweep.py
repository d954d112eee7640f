"""Every option and interface, at two sizes, against a plain run of the same table."""

import json
import shutil
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cache

from cases import BASE, FROZEN, LONG, QUERY, SMALL, first_run
from processes import FailedError, Project, dask_cluster, plain_definition, prefect_server, typical
from tables import Shape

from eigenindex.schemas.definition.json_schema import json_schema
from eigenindex.schemas.tables import VIEWS

# These stop at 20,000 rows, which would make a small run slower than a large one.
PLAIN = {"intervals": False, "sensitivity": False}
TRUST_MOST_ROWS = 20_000


def flat(rows):
    return Shape(rows, 16, text_keys=True, gaps=True, extras=True, untidy=True)


def panel(rows):
    return replace(flat(rows // 9), months=12)  # an entity has about nine of the twelve months


def tidy(rows):
    return Shape(rows, 16)


def many_periods(rows):
    return replace(flat(300), months=max(rows // 300, 2), untidy=False)


def wide(rows):
    """Here it is the indicators that grow: one for every twenty of the rows asked for."""
    return Shape(200, max(rows // 20, 16), text_keys=True, untidy=True)


@dataclass(frozen=True)
class Entry:
    """One thing to time: by default, the first run of a definition with these keys."""

    keys: dict = field(default_factory=dict)
    each: dict = field(default_factory=dict)  # the keys of every indicator
    table: Callable = panel  # gives the shape that has about so many rows
    form: str = "wide"
    against: Callable | None = None  # gives the table of the plain run, if that is another
    most: int = 10**12  # the rows that it allows; both sizes shrink to fit
    change: dict | None = None  # of the table, after a first run that is not timed
    timed: Callable = Project.first_run
    reads: bool = False  # only reads a published project, which such entries then share
    service: Callable = lambda: nullcontext(({}, {}))

    def definition(self, shape):
        each = {"indicators": dict.fromkeys(shape.columns, self.each)} if self.each else {}
        return PLAIN | each | self.keys


def choices(key, values, **keys):
    return {f"{key}={value}": Entry({key: value} | keys) for value in values.split()}


def indicators(**own):
    return {"indicators": dict.fromkeys(COLUMNS, "higher") | own}


def command(line, keys=None, **entry):
    return Entry(keys or {}, timed=lambda project: project.eigenindex(*line.split()), **entry)


def client(*arguments, keys=None, **entry):
    return Entry(keys or {}, timed=lambda project: project.client(*arguments), **entry)


def after_two_runs(line):
    def timed(project):
        return project.published().eigenindex(*line.split())

    return Entry(change=REVISED, timed=timed)


def explain(*options):
    def timed(project):
        entity = project.client("regular").output.strip()
        return project.eigenindex("explain", "index.yaml", entity, *options)

    return timed


def attached(project):
    shutil.copy(project.folder / "source.duckdb", project.folder / "copy.duckdb")
    return project.first_run()


def pinned(project):
    project.published().eigenindex("export", "index.yaml", "--out", "model.json")
    keys = project.keys | {"name": "pinned", "frozen": "model.json"}
    (project.folder / "index.yaml").write_text(json.dumps(keys))
    return project.run()


COLUMNS = flat(0).columns
SKEWED = COLUMNS[::4]
DATABASE = {"database": "source.duckdb", "table": "t"}
PILLARS = {"pillars": {f"p{n}": COLUMNS[n::4] for n in range(4)}}
NESTED = {"pillars": {"all": PILLARS["pillars"], "one": {"last": ["outcome"]}}}
NESTED |= indicators(outcome="higher") | {"normalize": "minmax"}
NESTED["levels"] = [
    "first_component",
    "critic",
    {"method": "equal_weights", "aggregate": "geometric"},
]
LEDGER = FROZEN | {"accumulate": True, "grades": {"quantiles": 5}}
BY = {"by": "market", "source": QUERY | {"query": "SELECT * RENAME (kind AS market) FROM t"}}
KEPT = {"keep_inputs": True}
REVISED, APPENDED = {"revised": range(12)}, {"months": 13}
GROUPED = PILLARS | KEPT | {"grades": {"quantiles": 5}, "peer_group": "region"}
GROUPED |= {"rollup": {"by": "region"}, "clusters": {"count": 4}}
GROUPED |= {"supplementary": "size", "regress": "outcome", "outcome": "outcome"}
GROUPED |= BASE | {"accumulate": True}
TRUSTED = {"intervals": True, "sensitivity": True}
COMPARISONS = ("methods", "method_ranks", "method_correlations", "leave_one_out", "influence")
COMPARISONS += ("uncertainty",)

OPTIONS = {
    "query": Entry({"source": QUERY}),
    "long": Entry({"source": LONG}, form="long"),
    "parquet": Entry({"source": {"parquet": "source.parquet"}}, form="parquet"),
    "parquet-partitioned": Entry({"source": {"parquet": "source"}}, form="partitioned"),
    "holds": Entry(
        {"source": DATABASE | {"holds": "correlation", "rows": 1000}}, table=flat, form="matrix"
    ),
    "write-back": Entry({"output": "source.duckdb"}),
    "two-entity-columns": Entry({"entity": ["region", "id"]}),
    "direction=lower": Entry(each={"direction": "lower"}),
    "direction=free": Entry(each={"direction": "free"}),
    "importance": Entry(indicators(x1={"importance": 2})),
    "min-max": Entry(each={"min": -1e9, "max": 1e9}),
    "target": Entry(indicators(x1={"target": 1e6})),
    "distance": Entry(indicators(x1={"target": -1e6, "distance": "higher"})),
    **{
        f"transform={name}": Entry(indicators(**{x: {"transform": name} for x in SKEWED}))
        for name in ("log", "log1p", "sqrt")
    },
    "winsorize": Entry(each={"winsorize": 0.01}),
    "winsorize=auto": Entry({"winsorize": "auto"}),
    "per": Entry(each={"per": "size"}),
    "labels": Entry({"title": "T", "label": "region"} | indicators(x1={"label": "L", "unit": "u"})),
    "winsorize-per-period": Entry({"fit": "per_period"}, each={"winsorize": 0.01}),
    "categorical": Entry(indicators(kind={"categorical": True})),
    "missing_codes": Entry({"missing_codes": [-999]} | indicators(x1={"missing_codes": [-1]})),
    **choices("missing", "mean median pca"),
    "missing=carry_forward": Entry({"missing": "carry_forward", "max_age": 6}),
    "missing=interpolate": Entry({"missing": "interpolate"}),
    "fill_by": Entry({"missing": "mean", "fill_by": "region", "min_observed": 0.9}),
    "fill_by-median": Entry({"missing": "median", "fill_by": "region"}),
    "on_invalid": Entry({"on_invalid": "exclude", "max_invalid": 0.1}, each={"min": 0}),
    "checks": Entry({"checks": {"bounded": "x1 + x2 < 1e9 * size"}}),
    "fit_weight": Entry({"fit_weight": "size"}),
    "fit_weight-median": Entry({"fit_weight": "size", "missing": "median"}),
    **choices("matrix", "covariance polychoric"),
    **choices("components", "3 kaiser parallel bartlett"),
    **choices("normalize", "zscore minmax percent_rank normal_score"),
    "normalize=goalposts": Entry({"normalize": "goalposts"}, each={"goalposts": [0, 1e6]}),
    **choices("method", "variance_weighted squared_loadings factor"),
    **choices("method", "equal_weights entropy critic topsis"),
    "method=given_weights": Entry({"method": "given_weights"}, each={"weight": 2}),
    **choices("aggregate", "geometric", method="equal_weights", normalize="minmax"),
    "divide_by_kept_share": Entry({"method": "variance_weighted", "divide_by_kept_share": True}),
    **choices("component_scores", "unit"),
    **choices("rotation", "varimax", method="squared_loadings"),
    "orient": Entry({"orient": {2: "x1"}}),
    **choices("score_scale", "unit percent"),
    "score_scale=mean-sd": Entry({"score_scale": {"mean": 1000, "sd": 100}}),
    **choices("fit", "per_period"),
    "fit=base": Entry(BASE),
    "frozen": Entry(FROZEN),
    "frozen=file": Entry(timed=pinned),
    "supplementary": Entry({"supplementary": ["size", "outcome"]}),
    "regress": Entry({"regress": "outcome"}),
    "grades=quantiles": Entry({"grades": {"quantiles": 5, "weight": "size"}}),
    "grades=cuts": Entry({"grades": {"cuts": [-1, 1], "labels": ["high", "middle", "low"]}}),
    "grades=sd": Entry({"grades": {"sd": [-1, 0, 1]}}),
    "clusters=kmeans": Entry({"clusters": {"method": "kmeans", "count": "auto"}}),
    "clusters=gaussian_mixture": Entry({"clusters": {"method": "gaussian_mixture"}}),
    "clusters=ward": Entry({"clusters": {"method": "ward"}}, table=flat, most=15_000),
    "clusters=hdbscan": Entry(
        {"clusters": {"method": "hdbscan", "min_size": 20}}, table=flat, most=50_000
    ),
    "clusters=sparse_subspace": Entry(
        {"clusters": {"method": "sparse_subspace"}}, table=flat, most=3_000
    ),
    "clusters=grid": Entry({"clusters": {"method": "grid"}}),
    "clusters=grid-cells": Entry({"clusters": {"method": "grid", "cells": 12}}),
    "pillars": Entry(PILLARS),
    "levels": Entry(NESTED),
    "pillar_weights": Entry(PILLARS | {"pillar_weights": dict.fromkeys(PILLARS["pillars"], 1)}),
    "peer_group": Entry({"peer_group": "region"}),
    "rollup": Entry({"rollup": {"by": "region", "weight": "size"}}),
    "intervals": Entry({"intervals": True}, table=flat, most=TRUST_MOST_ROWS),
    "sensitivity": Entry({"sensitivity": True}, table=flat, most=TRUST_MOST_ROWS),
    "keep_inputs": Entry(KEPT),
    "by": Entry(BY),
    "by-50-segments": Entry({"by": "region"}),
    "accumulate": Entry(LEDGER),
    "outcome": Entry({"outcome": "outcome", "grades": {"quantiles": 5}}),
    "attach": Entry({"source": DATABASE | {"attach": {"again": "copy.duckdb"}}}, timed=attached),
    "with-report": Entry({"report": {"out": "index.html", "lang": "zh"}}),
    "with-workbook": Entry({"workbook": {"out": "index.xlsx", "lang": "zh"}}),
    "many-periods": Entry({"fit": "per_period"}, table=many_periods),
    "wide-with-options": Entry(each={"min": -1e9, "winsorize": 0.01}, table=wide, most=400_000),
}

# Plain runs, against one on as many rows of clean doubles without periods, or as many cells.
SHAPES = {
    "shape-untidy": Entry(table=flat, against=tidy),
    "shape-panel": Entry(against=tidy),
    "shape-many-periods": Entry(table=many_periods, against=tidy),
    "shape-wide": Entry(table=wide, against=lambda rows: tidy(rows * 10 // 16), most=400_000),
}

LATER_RUNS = {
    "later-unchanged": Entry(change={}, timed=lambda project: project.run(changes=False)),
    "later-revised": Entry(change=REVISED),
    "later-revised-flat": Entry(table=flat, change=REVISED),
    "later-revised-wide": Entry(table=wide, change=REVISED, most=400_000),
    "later-many-periods": Entry(table=many_periods, change={"revised": range(1)}),
    "later-appended": Entry(change=APPENDED),
    "later-appended-base": Entry(BASE, change=APPENDED),
    "later-appended-frozen": Entry(FROZEN, change=APPENDED, timed=Project.run),
    "later-appended-ledger": Entry(LEDGER, change=APPENDED, timed=Project.run),
    "later-appended-by": Entry(BASE | BY, change=APPENDED),
    "later-keep_inputs": Entry(KEPT, table=flat, change=REVISED),
    "later-without-gates": Entry({"gates": "off"}, change=REVISED),
    "later-retention": Entry({"retention": {"runs": 1, "days": 1e-9}}, change=REVISED),
}

INTERFACES = {
    "flow-run": Entry(service=prefect_server),
    "dask": Entry(service=dask_cluster),
    **{f"api-{name}": client("api", name) for name in ("rank", "score", "reconstruct")},
    "check": command("check index.yaml"),
    "import-csv": command("import source.csv --into new.duckdb", form="csv"),
    "import-parquet": command("import source.parquet --into new.duckdb", form="parquet"),
    "import-xlsx": command("import source.xlsx --into new.duckdb", form="xlsx", most=100_000),
    "init": command("init source.duckdb --dir new --rest free"),
    "history": command("history index.yaml", GROUPED, reads=True),
    "report": command("report index.yaml --replace", GROUPED, reads=True),
    "report-docx": command("report index.yaml --replace --out a.docx", GROUPED, reads=True),
    **{
        f"export-{kind}": command(f"export index.yaml --replace --out a.{kind}", reads=True)
        for kind in ("xlsx", "csv", "parquet")
    },
    "export-json": command("export index.yaml --replace --out a.json", reads=True),
    "explain": Entry(GROUPED, timed=explain(), reads=True),
    "explain-reach": Entry(GROUPED, timed=explain("--reach", "10"), reads=True),
    "explain-from-source": Entry(timed=explain(), reads=True),
    "rollback": after_two_runs("rollback index.yaml"),
    "prune": after_two_runs("prune index.yaml --keep 1"),
    **{
        f"view-{name}": client("view", name, keys=GROUPED, reads=True)
        for name in [*VIEWS, "runs", "history", "attempts"]
    },
    **{
        f"view-{name}": client(
            "view", name, keys=TRUSTED, table=flat, most=TRUST_MOST_ROWS, reads=True
        )
        for name in COMPARISONS
    },
    "view-scorer": client("scorer", 10**12, keys=GROUPED, reads=True),
}

ENTRIES = OPTIONS | SHAPES | LATER_RUNS | INTERFACES

# The keys and choices that have no entry, and why.
EXEMPT = {
    "high_score*": "it changes words, and no work",
    "source.holds=covariance": "the same work as a matrix of correlations",
    "indicators.direction=unset": "a run refuses it",
    "indicators.direction=*向": "other words for the same",
    "levels.*=*": "each is timed as `method` or `aggregate`",
    "indicators.winsorize=auto": "timed for all indicators at once",
    "source.postgres*": "needs a server; docs/sources.md has its figures",
    "source.delta*": "needs an extra; docs/sources.md has its figures",
    "source.*.block": "only says where an address is kept",
    "stale_after": "one comparison of times",
    "max_excluded": "one comparison, which every run makes",
    "schedule.*": "says when a run starts",
    "trigger.*": "says when a run starts",
    "lock_timeout": "only bounds a wait",
    "dask.timeout": "only bounds a wait",
    "dask.scheduler": "the entry `dask` gets it from its cluster",
    "gates.*": "all are on in each `later-` entry, but for `later-without-gates`",
    "*.lang=*": "other words, from the same work",
}


def _offered(schema, definitions, key=""):
    """Each key of a JSON Schema as ``section.key``, and each choice as ``key=choice``."""
    if "$ref" in schema:
        schema = definitions.get(name := schema["$ref"].rpartition("/")[2], {})
        definitions = {k: v for k, v in definitions.items() if k != name}  # pillars nest
    forms = schema.get("anyOf", []) + schema.get("oneOf", [])
    if sections := [form for form in forms if "properties" in form]:
        forms = sections  # the others are its shorthands
    inner = [schema[part] for part in ("additionalProperties", "items") if schema.get(part)]
    found = set().union(*(_offered(form, definitions, key) for form in forms + inner))
    for name, child in schema.get("properties", {}).items():
        path = f"{key}.{name}".lstrip(".")
        below = _offered(child, definitions, path) - {f"{path}={child.get('default')}"}
        found |= below if any("." in one[len(path) :] for one in below) else below | {path}
    words = schema.get("enum", [schema["const"]] if "const" in schema else [])
    return found | {f"{key}={word}" for word in words if False not in words}


def _used(value, key=""):
    """The keys and choices of a definition, named as by `_offered`."""
    if isinstance(value, list):
        return {key}.union(*(_used(item, key) for item in value))
    if not isinstance(value, dict):
        return {key, f"{key}={value}"}
    if key == "indicators":  # its keys are the user's names
        items = [item for own in value.values() if isinstance(own, dict) for item in own.items()]
    else:
        items = value.items()
    return {key}.union(*(_used(item, f"{key}.{name}".lstrip(".")) for name, item in items))


def uncovered():
    """The definition's keys and choices that have neither an entry nor an exemption."""
    schema, shape = json_schema(), panel(100)
    used = (_used(plain_definition(shape) | one.definition(shape)) for one in ENTRIES.values())
    left = _offered(schema, schema["$defs"]).difference(*used)
    return sorted(key for key in left if not any(fnmatchcase(key, one) for one in EXEMPT))


@cache
def _plain(shape, repeats):
    return typical([first_run(shape, PLAIN) for _ in range(repeats)])


@cache
def _shared(shape, keys):
    return Project(shape, json.loads(keys)).published()


def _once(entry, shape, keys, environment):
    shape, keys = replace(shape, form=entry.form), entry.definition(shape) | keys
    if entry.reads:
        return entry.timed(_shared(shape, json.dumps(keys)))
    project = Project(shape, keys, environment)
    if entry.change is not None:
        project.published().load(replace(shape, **entry.change))
    return entry.timed(project)


def _figures(entry, sizes, repeats):
    """For each size: its rows, the entry's run, and the plain one."""
    shrink = min(entry.most / max(sizes), 1)
    with entry.service() as (keys, environment):
        if keys or environment:  # a service is slower the first time
            first_run(SMALL, keys, environment)
        for rows in (round(size * shrink) for size in sizes):
            shape = entry.table(rows)
            runs = [_once(entry, shape, keys, environment) for _ in range(repeats)]
            yield rows, typical(runs), _plain((entry.against or entry.table)(rows), repeats)


def sweep(names, sizes, repeats):
    """Print a line for each entry as it ends, and then all of them, worst first."""
    if missing := uncovered():
        raise FailedError(f"Give these an entry in sweep.py, or an exemption: {' '.join(missing)}")
    lines, failed = [], []
    for name in names:
        try:
            figures = list(_figures(ENTRIES[name], sizes, repeats))
        except FailedError as error:
            print(f"{name}: {error}", flush=True)
            failed.append(name)
            continue
        cells = [
            f"{rows:>9,} rows {run.seconds:6.2f} s {run.seconds / plain.seconds:5.2f}× plain"
            for rows, run, plain in figures
        ]
        (_, small, _), (_, large, plain) = figures[0], figures[-1]
        cells.append(f"{large.peak / 1e9:4.2f} GB, grows {large.seconds / small.seconds:4.1f}×")
        lines.append((large.seconds / plain.seconds, " | ".join([f"{name:<26}", *cells])))
        print(lines[-1][1], flush=True)
    if len(lines) > 1:
        print("\nWorst first:", *(line for _, line in sorted(lines, reverse=True)), sep="\n")
    if failed:
        raise FailedError(f"These entries failed: {' '.join(failed)}")
