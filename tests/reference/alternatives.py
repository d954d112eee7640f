"""Writes alternatives.json with pymcdm, an independent library. Run it from this folder."""

import csv
import json
from importlib.metadata import version
from pathlib import Path

import numpy as np
from pymcdm import methods, normalizations, weights
from pymcdm.helpers import normalize_matrix

TYPES = {"Income": 1, "Illiteracy": -1, "Life Exp": 1, "Murder": -1, "HS Grad": 1, "Frost": 1}

with Path("../../eigenindex/cli/starter/state_x77.csv").open() as file:
    x = np.array([[float(row[name]) for name in TYPES] for row in csv.DictReader(file)])
types = np.array(list(TYPES.values()))
y = normalize_matrix(x, normalizations.minmax_normalization, types)

# pymcdm gives a column with a zero no entropy at all, so the zeros become the next best thing.
entropy = weights.entropy_weights(np.maximum(y, 1e-300))
scores = {
    "entropy": y @ entropy,
    "critic": y @ weights.critic_weights(y),
    "topsis": methods.TOPSIS(normalizations.minmax_normalization)(x, entropy, types),
}
stored = {"pymcdm": version("pymcdm")} | {name: values.tolist() for name, values in scores.items()}
Path("alternatives.json").write_text(json.dumps(stored) + "\n")
