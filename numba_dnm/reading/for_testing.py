"""A second file, as rows to test on."""

import itertools
from dataclasses import replace

import numpy as np

from numba_dnm._util.errors import Message
from numba_dnm._util.types import PathLike
from numba_dnm.inputs.categories import LevelMatcher
from numba_dnm.inputs.column_types import (
    pick,
)
from numba_dnm.inputs.levels import MISSING, UNSEEN
from numba_dnm.inputs.problem import Data
from numba_dnm.inputs.scaling import fit_features
from numba_dnm.reading.for_model import open_for_model
from numba_dnm.reading.for_training import Account
from numba_dnm.reading.settings import Settings
from numba_dnm.reading.weights import WEIGHTS, weights_of_test_rows


def with_test_rows(data: Data, path: PathLike, settings: Settings, account: Account) -> Data:
    """`data`, then the rows of a test file, which is read as `predict` would read it."""
    features = fit_features(data.table, "none", 1)
    with open_for_model(path, settings, features, data.target) as reader:
        cells = reader.sheet.whole()
        reader.sheet.chunks = iter([cells])
        table, truth = reader.labelled_rows()
    if truth is None:
        raise ValueError(f"{reader.sheet.name} has no values of {data.target.name!r} to score on")
    weights = data.sample_weight
    if weights is not None:
        name = next(name for name, why in account.left_out.items() if why == WEIGHTS)
        labelled = cells.where(~np.isnan(reader.truth(cells)))
        weights = np.append(weights, weights_of_test_rows(reader.sheet, labelled, name))
    account.notes += [Message(reader.sheet.name, ": ", note) for note in reader.sheet.notes]
    levels = {}
    for index, seen in data.table.levels.items():
        # Spellings of one level become training's, whichever rows each fit then sees.
        texts = table.levels.get(index, ())
        found = LevelMatcher(seen, features.conventions.marks(among_numbers=False)).find(texts)
        levels[index] = [*seen, *itertools.compress(texts, found == UNSEEN)]
        found[found == UNSEEN] = range(len(seen), len(levels[index]))
        recoded = np.where(found == MISSING, np.nan, found)
        table.values[:, index] = pick(recoded, table.values[:, index], np.nan)
    joined = replace(data.table, values=np.vstack([data.table.values, table.values]), levels=levels)
    groups = None if data.groups is None else np.append(data.groups, np.full(len(truth), -1))
    times = None if data.times is None else np.append(data.times, np.full(len(truth), np.inf))
    return Data(joined, data.target, np.append(data.truth, truth), groups, weights, times=times)
