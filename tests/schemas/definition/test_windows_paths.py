import pytest

from eigenindex.errors import InputError
from eigenindex.schemas.definition.loading import load_definition


@pytest.mark.parametrize(
    "path", [r"D:\temp\regions.duckdb", r"C:\Users\ann\regions.duckdb", r"D:\data\regions.duckdb"]
)
def test_backslashes_in_double_quotes_are_refused_with_the_way_out(tmp_path, path):
    file = tmp_path / "x.yaml"
    text = "name: x\nsource: {{database: {0}{1}{0}, table: t}}\nentity: id\nindicators: [a, b]\n"
    file.write_text(text.format('"', path))
    with pytest.raises(InputError, match="write a Windows path in single quotes"):
        load_definition(file)
    file.write_text(text.format("'", path))
    assert str(load_definition(file).source.database).endswith(path)
