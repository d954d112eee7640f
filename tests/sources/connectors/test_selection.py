"""Which names belong to a Parquet source."""

import pytest

from eigenindex.sources.connectors.selection import FilePattern

FILES = [
    "1.parquet",
    "y=1/2.PARQUET",
    "b/3.parquet",
    "b/y=1/4.parq",
    "_temporary/0/y=1/5.parquet",
    "notes.6",
    ".hidden.parquet",
    "_hidden.parquet",
    "_SUCCESS",
    "y=1_$folder$",
    "y=1/_temporary/x.parquet",
    "y=1/.x.parquet.crc",
    ".spark-staging/y=1/x.parquet",
    "_y=1/x.parquet",
]


def chosen(pattern, files, parquet=()):
    selection = FilePattern(tuple(filter(None, pattern.split("/"))))
    paths = [tuple(file.split("/")) for file in files]
    found = selection.among(paths, lambda names: "/".join(names) in parquet)
    assert all(selection.enters(names[:depth]) for names in found for depth in range(len(names)))
    return {"/".join(names) for names in found}


@pytest.mark.parametrize(
    ("pattern", "numbers"),
    [
        ("", "12"),
        ("*.parquet", "1"),
        ("**/*.parquet", "13"),
        ("**/**/*.parquet", "13"),
        ("*", "12346"),
        ("**", "12346"),
        ("?", "34"),
        ("y=*", "2"),
        ("_t*/**/*.parquet", "5"),
        ("absent/*", ""),
    ],
)
def test_hidden_names_are_read_only_if_asked_for(pattern, numbers):
    assert chosen(pattern, FILES, FILES) == {FILES[int(number) - 1] for number in numbers}


def test_files_without_an_extension_count_together():
    bare = ["20240101_abc", "y=1/part-00000-abc.c000", "y=1/cut_short"]
    files = [*bare, "a.parquet", "a.parquet.tmp", "archive/old"]
    assert chosen("", files, parquet=["a.parquet.tmp", "archive/old"]) == {"a.parquet"}
    assert chosen("", files, parquet=bare[:1]) == {"a.parquet", *bare}
