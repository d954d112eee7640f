"""eigenindex against scikit-learn scripts, shape by shape."""

from statistics import median

import duckdb
from processes import WORK, clear_results, eigenindex, print_table, rival, seconds
from tables import Shape, prepare

ALL = ("usual", "tuned", "incremental", "floor")

CASES = {
    shape.name: (shape, rivals)
    for shape, rivals in [
        (Shape(30, 8), ALL),
        (Shape(100_000, 40), ALL),
        (Shape(5_000_000, 50), ALL),
        (Shape(5_000_000, 50, text_keys=True), ("tuned", "floor")),
        (Shape(5_000_000, 50, gaps=True), ("tuned", "floor")),
        (Shape(5_000_000, 20), ("tuned", "floor")),
        # The scripts that load the whole table would need over 20 GB.
        (Shape(50_000_000, 20), ("incremental", "floor")),
        (Shape(20_000, 2_000), ("usual", "tuned", "floor")),
        (Shape(200, 20_000), ("usual", "tuned", "floor")),
    ]
}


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
        raise SystemExit(f"The scores of '{name}' differ from ours by up to {worst} in {folder}")


def compare(names, repeats):
    summary, steps = [], []
    for name in names:
        shape, rivals = CASES[name]
        folder = prepare(shape, WORK)
        runs = {program: [] for program in ("eigenindex", *rivals)}
        for repeat in range(repeats):
            clear_results(folder)
            runs["eigenindex"].append(eigenindex(folder))
            for program in rivals:
                runs[program].append(rival(program, folder))
                if repeat == 0 and program != "floor":
                    check_agreement(folder, program)
        ours = runs["eigenindex"]
        cells = []
        for program in ("eigenindex", *ALL):
            if own := runs.get(program):
                ratio = median(a.seconds / b.seconds for a, b in zip(own, ours, strict=True))
                peak = max(run.gigabytes for run in own)
                cells.append(
                    f"{seconds(own):.2f} s, {peak:.2f} GB" + f" ({ratio:.2f}×)" * (own is not ours)
                )
            else:
                cells.append("")
        summary.append([name, *cells])
        steps.append((name, {s: median(run.steps[s] for run in ours) for s in ours[0].steps}))
        print(*summary[-1], sep="; ", flush=True)
        clear_results(folder)
        (folder / "rival.duckdb").unlink(missing_ok=True)
    print_table(["shape", "eigenindex", *ALL], summary)
    order = list(steps[0][1])
    print_table(
        ["shape", *order], [[name, *(f"{own[s]:.2f}" for s in order)] for name, own in steps]
    )
