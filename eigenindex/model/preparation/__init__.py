"""How a source's values become the values that a model analyses, and which rows it is fitted on."""
