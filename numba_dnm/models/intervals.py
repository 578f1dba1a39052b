"""Prediction intervals, by conformal prediction on errors that are scaled row by row."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import Array, JsonDict
from numba_dnm.inputs.features import Features
from numba_dnm.inputs.tables import Table
from numba_dnm.kernels import cpu, state
from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.kernels.state import Wiring
from numba_dnm.models import model_file

_MOST_SCORES = 999


class Spread(NamedTuple):
    """A row's error is a score times its own scale, in the units of the loss's outputs."""

    log_scale: SparseParameters  # a neuron on the model's inputs, followed by its membranes
    scores: Array  # (n, n_outputs), sorted: score i has a share (i + 1)/(n + 1) of errors below it

    @staticmethod
    def inputs(inputs: Array, membranes: Array) -> Array:
        """What `log_scale` takes. Far-out membranes are drawn in, as the feature step would."""
        return np.hstack([inputs, np.arcsinh(membranes)], dtype=inputs.dtype)

    @classmethod
    def of(cls, log_scale: SparseParameters, scores: Array, weight: Array) -> Self:
        count = min(len(scores), _MOST_SCORES)
        shares = np.arange(1, count + 1) / (count + 1)
        return cls(log_scale, np.quantile(scores, shares, 0, method="inverted_cdf", weights=weight))

    def encode_inputs(
        self, features: Features, table: Table, dtype: DTypeLike, n_jobs: int | None
    ) -> Array:
        """Return the model's inputs, with 0 for those that `log_scale` does not read.

        An infinity counts as missing. The prediction rejects one in a column that it uses, and
        the interval must not reject a row that the prediction accepts.
        """
        is_used = np.isin(np.arange(features.n_inputs), self.log_scale.columns)
        inputs = np.zeros((len(table), features.n_inputs), dtype)
        if is_used.any():
            table = replace(table, values=np.where(np.isinf(table.values), np.nan, table.values))
            inputs[:, is_used] = features.take(is_used).transform(table, dtype, n_jobs)
        return inputs

    def margins(
        self, inputs: Array, membranes: Array, k: float, coverage: float, n_jobs: int | None
    ) -> Array:
        """(2, n_rows, n_outputs): what to add to the outputs, for the lower and the upper end."""
        count = len(self.scores)
        if coverage > (most := (count - 1) / (count + 1)):
            reason = f" can be at most {int(1000 * most) / 1000}, from this model's held-out rows"
            raise InputError(Option("coverage"), reason)
        ranks = (count + 1) * np.array([1 - coverage, 1 + coverage]) / 2 - 1
        ends = np.array([np.interp(ranks, np.arange(count), each) for each in self.scores.T]).T
        neuron = self.log_scale.pack(k, 1, inputs.dtype)
        logs = cpu.run_neurons(neuron, self.inputs(inputs, membranes), state.IDENTITY, n_jobs)
        return np.asarray(ends[:, None] * np.exp(logs.astype(float)))

    def contents(self) -> JsonDict:
        keys = "first", "input", "w", "theta", "weights", "bias"
        return {"log_scale": dict(zip(keys, self.log_scale, strict=True)), "scores": self.scores}

    @classmethod
    def from_contents(cls, saved: JsonDict, n_inputs: int, n_outputs: int) -> Self:
        own = saved["log_scale"]
        n_dendrites = len(own["first"]) - 1
        wiring = Wiring(own["first"], own["input"]).checked(n_dendrites, n_inputs + n_outputs)
        arrays = own["w"], own["theta"], own["weights"], own["bias"], saved["scores"]
        shapes = (*[wiring.columns.shape] * 2, (n_outputs, n_dendrites), (n_outputs,))
        model_file.expect_shapes(*zip(arrays, (*shapes, (len(arrays[4]), n_outputs)), strict=True))
        return cls(SparseParameters(*wiring, *arrays[:4]), arrays[4])
