"""The index definition: its keys (pydantic), and reading it from YAML."""

from eigenindex.schemas.definition.index import Definition

__all__ = ["Definition"]
