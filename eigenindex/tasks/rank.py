"""Rank: order the scored rows within their periods."""

from dataclasses import dataclass
from itertools import filterfalse

import numpy as np
import pyarrow as pa

from eigenindex.errors import EigenindexError
from eigenindex.messages import msg
from eigenindex.pca_ops.ranks import members, place
from eigenindex.results.sorted_scores import PERIOD_CODE, read_scored, sorted_by_period
from eigenindex.sources.passes import in_threads
from eigenindex.tasks.load import Loaded
from eigenindex.tasks.score import Scored


@dataclass(frozen=True)
class Ranked:
    """Scored rows that now stand, with their ranks, in the part `scores`."""

    scored: Scored


def rank(loaded: Loaded, scored: Scored) -> Ranked:
    """Rank each file of scored rows against the sorted scores of all."""
    folder, run_id, source = loaded.folder, loaded.run_id, loaded.source
    if not scored.files:
        no_scores(loaded)
        return Ranked(scored)
    sorted_scores = sorted_by_period(scored.files, scored.counts.tolist(), folder.path.parent)

    def finish(number: int) -> None:
        table = read_scored(scored.files[number])
        scores = table["score"].to_numpy()
        if PERIOD_CODE in table.column_names:
            ranks, percentiles = np.empty(len(scores), np.int64), np.empty(len(scores))
            for code, rows in members(table[PERIOD_CODE].to_numpy()):
                ranks[rows], percentiles[rows] = place(scores[rows], sorted_scores[code])
            table = table.drop_columns(PERIOD_CODE)
        else:
            ranks, percentiles = place(scores, sorted_scores[0])
        after = table.column_names.index("score") + 1
        table = table.add_column(after, "rank", pa.array(ranks))
        table = table.add_column(after + 1, "percentile", pa.array(percentiles))
        table = table.append_column("run_id", pa.array(np.full(len(scores), run_id)))
        folder.write_arrow("scores", table, number)

    def finish_and_free(number: int) -> None:
        finish(number)
        scored.files[number].unlink()  # only now: Windows deletes no file that is mapped

    in_threads(finish_and_free, range(len(scored.files)), loaded.passes.progress)
    # Counted from what was written, so that no fault of ours can drop or repeat a row unseen.
    ranked, excluded = folder.rows("scores"), folder.rows("excluded")
    if ranked + excluded != source.rows:
        raise EigenindexError(
            msg(
                "results.rows_unaccounted",
                place=source.place,
                rows=source.rows,
                ranked=ranked,
                excluded=excluded,
            )
        )
    return Ranked(scored)


def no_scores(loaded: Loaded) -> None:
    """Write an empty `scores`, and an empty `excluded` if there is none."""
    for part in filterfalse(loaded.folder.has, ("scores", "excluded")):
        loaded.folder.write_empty(part, loaded.source.key_schema())
