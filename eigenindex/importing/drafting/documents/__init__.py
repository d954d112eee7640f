"""Writes a finished draft as the files of a project: its `definition` and a `prefect_project`.

Both are built line by line, and not dumped by a YAML library, because their comments carry the
reason for every choice. `yaml_text` makes a user's text safe to put in them.
"""
