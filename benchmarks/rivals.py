"""The scripts that eigenindex is compared with: ``python rivals.py NAME FOLDER``.

Each reads table t, ranks its complete rows by the first principal component of the correlation
matrix, and writes keys, score, rank and the components that reach 85% to a DuckDB file. Each
imports only what it needs, since the whole process is timed.
"""

import sys
from pathlib import Path

import duckdb


def write(folder, frame):
    # Uncompressed is DuckDB's fastest way to write computed floats.
    with duckdb.connect(
        folder / "rival.duckdb", config={"force_compression": "uncompressed"}
    ) as out:
        out.register("frame", frame)
        out.execute("CREATE TABLE scores AS FROM frame")


def usual(source, folder):
    import pandas as pd
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import StandardScaler

    table = source.sql("FROM t").df().dropna()
    pca = PCA(n_components=0.85)
    components = pca.fit_transform(StandardScaler().fit_transform(table.drop(columns="id")))
    frame = pd.DataFrame(components).add_prefix("pc")
    frame["id"] = table["id"].to_numpy()
    frame["score"] = components[:, 0] * (1 if pca.components_[0].sum() > 0 else -1)
    frame["rank"] = frame["score"].rank(method="min", ascending=False)
    write(folder, frame)


def ranked(ids, components, first_vector):
    import polars as pl

    frame = pl.DataFrame({"id": ids} | {f"pc{n}": values for n, values in enumerate(components)})
    score = pl.col("pc0") * (1 if first_vector.sum() > 0 else -1)
    return frame.with_columns(score=score, rank=score.rank("min", descending=True)).to_arrow()


def tuned(source, folder):
    import numpy as np
    import sklearn
    from sklearn.decomposition import PCA

    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    table = source.sql("FROM t").pl().drop_nulls()
    ids, x = table["id"], table.drop("id").to_numpy(order="fortran", writable=True)
    del table
    x -= x.mean(axis=0)
    x /= np.sqrt(np.einsum("ij,ij->j", x, x) / (len(x) - 1))
    # Both solvers are exact; each is the faster one for its shape.
    solver = "covariance_eigh" if x.shape[0] >= x.shape[1] else "full"
    pca = PCA(n_components=0.85, svd_solver=solver, copy=solver == "full").fit(x)
    write(folder, ranked(ids, pca.components_ @ x.T, pca.components_[0]))


def incremental(source, folder):
    import numpy as np
    import polars as pl
    from sklearn.decomposition import IncrementalPCA
    from sklearn.preprocessing import StandardScaler

    def batches():
        for batch in source.sql("FROM t").to_arrow_reader(65_536):
            table = pl.DataFrame(batch).drop_nulls()
            # A view of the keys would keep each whole batch in memory.
            yield pl.Series("id", table["id"].to_numpy().copy()), table.drop("id").to_numpy()

    scaler, pca = StandardScaler(), IncrementalPCA()
    for _, x in batches():
        scaler.partial_fit(x)
    for _, x in batches():
        pca.partial_fit(scaler.transform(x))
    vectors = pca.components_[: np.searchsorted(pca.explained_variance_ratio_.cumsum(), 0.85) + 1]
    ids, parts = zip(*((ids, vectors @ scaler.transform(x).T) for ids, x in batches()), strict=True)
    write(folder, ranked(pl.concat(ids), np.hstack(parts), vectors[0]))


def scan(source, folder):
    source.sql("SELECT sum(COLUMNS('^x')) FROM t").fetchall()


def floor(source, folder):
    """Two scans, and a result of the same width written. No PCA, no ranks and no checks."""
    scan(source, folder)
    scan(source, folder)
    source.execute("SET force_compression = 'uncompressed'; SET preserve_insertion_order = false")
    source.execute(f"ATTACH '{folder / 'rival.duckdb'}' AS out (READ_WRITE)")
    source.execute("CREATE TABLE out.floor AS SELECT id, x0, x1, x2, x3, x4, x5 FROM t")


if __name__ == "__main__":
    folder = Path(sys.argv[2])
    with duckdb.connect(folder / "source.duckdb", read_only=True) as source:
        # A small cache reuses its memory, which is faster than touching fresh pages.
        if source.sql("SELECT column_count < 100 FROM duckdb_tables()").fetchall()[0][0]:
            source.execute("SET memory_limit = '400MB'")
        globals()[sys.argv[1]](source, folder)
