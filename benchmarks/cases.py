"""The named cases. Each takes the number of repeats and a scale, and yields lines to print."""

from dataclasses import replace
from functools import partial

import duckdb
from processes import FailedError, Project, dask_cluster, in_turn, prefect_server, ratio, typical
from tables import Shape

SMALL = Shape(30, 8)
LARGE = Shape(5_000_000, 50)
YEAR = Shape(100_000, 30, months=12, extras=True)
TWO_YEARS = replace(YEAR, months=24)
FOUR_YEARS = Shape(100_000, 30, months=48)

BASE = {"fit": {"base": "2020-01-01"}}
FROZEN = {"frozen": True}
LONG = {"database": "source.duckdb", "table": "t"}
LONG["long"] = {"indicator": "series", "value": "amount"}
QUERY = {"database": "source.duckdb", "query": "FROM t WHERE size > 0"}


def scaled(shape, scale):
    return replace(shape, entities=max(round(shape.entities * scale), min(shape.entities, 200)))


def first_run(shape, keys=None, environment=None):
    return Project(shape, keys, environment).first_run()


def compared(label, runs, other, others):
    return f"{label}: {typical(runs)}; {other}: {typical(others)}; {ratio(runs, others):.2f}×"


def steps(runs):
    run = typical(runs)
    parts = run.steps | {"start-up and the rest": run.seconds - sum(run.steps.values())}
    return "  " + ", ".join(f"{step} {s:.2f}" for step, s in parts.items() if s >= 0.01)


def check_agreement(folder, name):
    """Scores must agree once both have sd 1: StandardScaler divides by n, not n - 1."""
    with duckdb.connect(folder / "bench_results.duckdb", read_only=True) as connection:
        connection.execute(f"ATTACH '{folder / 'rival.duckdb'}' AS rival (READ_ONLY)")
        ours, theirs = (
            f"(SELECT id, score / (SELECT stddev(score) FROM {table}) AS score FROM {table})"
            for table in ("bench_scores", "rival.scores")
        )
        worst = connection.sql(
            f"SELECT max(coalesce(abs(a.score - b.score), 1)) FROM {ours} AS a "
            f"FULL JOIN {theirs} AS b USING (id)"
        ).fetchall()[0][0]
    if not worst < 1e-9:
        raise FailedError(f"The scores of '{name}' differ from ours by up to {worst}.")


def against_scripts(shape, rivals, repeats, scale):
    shape, ours, theirs = scaled(shape, scale), [], {name: [] for name in rivals.split()}
    for name in theirs:  # the first use of a library compiles it, and reads it from disk
        Project(SMALL).rival(name)
    for repeat in range(repeats):
        project = Project(shape)
        ours.append(project.run())
        for name, runs in theirs.items():
            runs.append(project.rival(name))
            if repeat == 0 and name != "floor":
                check_agreement(project.folder, name)
    yield f"eigenindex on {shape.name}: {typical(ours)}"
    yield steps(ours)
    for name, runs in theirs.items():
        if name == "floor":
            yield f"floor: {typical(runs)}; eigenindex takes {ratio(ours, runs):.2f}× its time"
        else:
            yield f"{name}: {typical(runs)}; eigenindex is {ratio(runs, ours):.2f}× as fast"


def unchanged(repeats, scale):
    """Start-up is the same command on 30 rows, and is taken off the bare scan in the same way."""
    large, small = Project(scaled(LARGE, scale)).published(), Project(SMALL).published()
    programs = [partial(one.run, changes=False) for one in (large, small)]
    programs += [partial(one.rival, "scan") for one in (large, small)]
    runs = in_turn(repeats, *programs)
    ours, start, scan, bare = (typical(each).seconds for each in runs)
    yield (
        f"{typical(runs[0])}, which is start-up ({start:.2f} s) plus "
        f"{(ours - start) / (scan - bare):.2f} bare scans ({scan - bare:.2f} s each)"
    )
    yield steps(runs[0])


def later_run(old, change, keys, repeats, scale):
    """A run on changed data, gates included, against a first run on the same."""
    old = scaled(old, scale)
    new = replace(old, **change)
    later, first = in_turn(
        repeats,
        lambda: Project(old, keys).published().load(new).run(),
        lambda: first_run(new, keys),
    )
    yield compared(f"later run on {new.name}", later, "first run", first)
    yield steps(later)
    own, whole = typical(later), typical(first)
    months = f", or {own.stored / whole.stored * new.months:.1f} months" if new.months else ""
    yield (
        f"  new on disk: {own.stored / 1e6:.1f} MB against {whole.stored / 1e6:.1f} MB{months}; "
        f"with scratch files {own.written / 1e6:.1f} MB against {whole.written / 1e6:.1f} MB"
    )


def option(keys, shapes, repeats, scale, gaps=False, form="wide"):
    """A first run with an option, against a plain one on the same table, wide."""
    times = []
    for shape in (replace(scaled(one, scale), gaps=gaps) for one in shapes):
        given = partial(first_run, replace(shape, form=form), keys)
        runs, plain = in_turn(repeats, given, partial(first_run, shape))
        yield compared(shape.name, runs, "plain", plain)
        yield steps(runs)
        times.append(typical(runs).seconds)
    if len(times) == 2:
        yield f"twice the rows take {times[1] / times[0]:.2f}× the time"


def commands(repeats, scale):
    project = Project(SMALL).published().load(replace(SMALL, revised=range(1))).published()
    programs = {
        "history": lambda: project.eigenindex("history", "index.yaml"),
        "explain": lambda: project.eigenindex("explain", "index.yaml", 7),
        "a first run on 30x8": lambda: first_run(SMALL),
    }
    for name, runs in zip(programs, in_turn(repeats, *programs.values()), strict=True):
        yield f"{name}: {typical(runs)}"


def scorer(repeats, scale):
    shape = Shape(50, 10, months=max(round(1000 * scale), 2))
    project = Project(shape, {"fit": "per_period", "gates": "off"}).published()
    (runs,) = in_turn(repeats, lambda: project.client("scorer", 5))
    yield f"{shape.months:,} models of {shape.indicators} indicators, on 5 rows: {typical(runs)}"


def workbook(repeats, scale):
    shape = scaled(Shape(1_100_000, 4), scale)
    project = Project(shape).published()
    (runs,) = in_turn(repeats, lambda: project.eigenindex("export", "index.yaml", "--replace"))
    yield f"{shape.name}: {typical(runs)}, for a file of {typical(runs).stored / 1e6:.0f} MB"


def long_history(shape, count, repeats, scale):
    """A run, and reading the scores, with many runs stored against with one."""
    shape, count = scaled(shape, scale), max(round(count * scale), 2)
    old = Project(shape)
    size = old.client("many_runs", count).stored
    yield f"{count} runs of {shape.name} take {size / 1e6:,.0f} MB"
    for label, program in {
        "a run": lambda project: project.run("--force"),
        "reading the scores": lambda project: project.client("view", "scores"),
    }.items():
        pairs = [(program(old), program(Project(shape).published())) for _ in range(repeats)]
        late, early = zip(*pairs, strict=True)
        yield compared(f"{label} after those", late, "after one", early)


def served(service, repeats, scale):
    shape = scaled(LARGE, scale)
    with service() as (keys, environment):
        first_run(SMALL, keys, environment)  # a service is slower the first time
        given = partial(first_run, shape, keys, environment)
        runs, plain = in_turn(repeats, given, partial(first_run, shape))
    yield compared(shape.name, runs, "plain", plain)
    yield steps(runs)


ALL = "usual tuned incremental floor"
CAPPED = {"indicators": {name: {"winsorize": 0.01} for name in YEAR.columns}}

CASES = {
    "5Mx50": partial(against_scripts, LARGE, "tuned floor"),
    "5Mx50-gaps": partial(against_scripts, replace(LARGE, gaps=True), "tuned floor"),
    "append-base": partial(later_run, FOUR_YEARS, {"months": 49}, BASE),
    "append-frozen": partial(later_run, FOUR_YEARS, {"months": 49}, FROZEN),
    "correct-month": partial(later_run, FOUR_YEARS, {"revised": range(20, 21)}, BASE),
    "unchanged": unchanged,
    "long": partial(option, {"source": LONG}, [YEAR, TWO_YEARS], form="long"),
    "carry-forward": partial(option, {"missing": "carry_forward"}, [YEAR, TWO_YEARS], gaps=True),
    "keep-inputs": partial(option, {"keep_inputs": True}, [YEAR, TWO_YEARS]),
    "query": partial(option, {"source": QUERY}, [TWO_YEARS]),
    "median": partial(option, {"missing": "median"}, [TWO_YEARS], gaps=True),
    "winsorize": partial(option, CAPPED, [TWO_YEARS]),
    "peer-group": partial(option, {"peer_group": "region"}, [TWO_YEARS]),
    "changed-table": partial(later_run, LARGE, {"revised": range(1)}, {}),
    "changed-panel": partial(later_run, TWO_YEARS, {"revised": range(24)}, {}),
    "commands": commands,
    "scorer": scorer,
    "workbook": workbook,
    "30x8": partial(against_scripts, SMALL, ALL),
    "100kx40": partial(against_scripts, Shape(100_000, 40), ALL),
    "5Mx20": partial(against_scripts, Shape(5_000_000, 20), "tuned floor"),
    "5Mx50-others": partial(against_scripts, LARGE, "usual incremental"),
    "5Mx50-text": partial(against_scripts, replace(LARGE, text_keys=True), "tuned floor"),
    # The scripts that load the whole table would need over 20 GB.
    "50Mx20": partial(against_scripts, Shape(50_000_000, 20), "incremental floor"),
    "20kx2000": partial(against_scripts, Shape(20_000, 2_000), "usual tuned floor"),
    "200x20000": partial(against_scripts, Shape(200, 20_000), "usual tuned floor"),
    "thirty-runs": partial(long_history, Shape(5_000_000, 20), 30),
    "year-of-runs": partial(long_history, Shape(3_000, 40), 365),
    "prefect": partial(served, prefect_server),
    "dask": partial(served, dask_cluster),
}
