"""The steps of a run and their order, shared by a flow run and a plain run."""
