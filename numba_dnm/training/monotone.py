"""Predictions that only rise, or only fall, with a column.

Ramps, sigmoids and links all rise, and a dendrite is a product of positive factors. So it is enough
that each synapse on the column, times its dendrite's soma weight, has the right sign.
"""

import numpy as np

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import Array
from numba_dnm.inputs.features import Features
from numba_dnm.inputs.problem import Problem
from numba_dnm.kernels.sparse import SparseParameters
from numba_dnm.options import Options
from numba_dnm.training import rewiring

_FORBIDDEN = 2  # the direction of a weekday, say, which goes up and down as its date rises


def by_name(features: Features, options: Options) -> dict[str, int] | None:
    """`options.monotone`, checked, with names in place of positions."""
    named: dict[str, int] = {}
    for column, direction in (options.monotone or {}).items():
        name, option = str(column), Option("monotone")
        if name not in features.names:
            if not name.isdecimal() or int(name) >= len(features.names):
                raise InputError(option, f" names the column {column!r}, which X does not have")
            name = features.names[int(name)]
        column_type = features.type_of(features.names.index(name))
        if direction and column_type.has_levels and not column_type.is_ordered:
            problem = f" needs an order, but {name!r} holds unordered categories"
            raise InputError(option, problem)
        if named.setdefault(name, direction) != direction:
            raise InputError(option, f" gives {name!r} two directions")
    return {name: direction for name, direction in named.items() if direction} or None


def input_directions(problem: Problem, options: Options) -> Array | None:
    """For each input, 1 if predictions must rise with it, -1 if they must fall, or else 0."""
    features = problem.features
    if (named := by_name(features, options)) is None:
        return None
    if problem.target.n_classes > 2:
        raise InputError(Option("monotone"), " needs a regression or two classes")
    by_column, parts = np.array([named.get(name, 0) for name in features.names]), []
    for encoding in features.encodings:
        directions = by_column[encoding.columns] * ~encoding.marks_missing()
        parts.append(
            np.where(encoding.preserves_order(), directions, np.abs(directions) * _FORBIDDEN)
        )
    return np.concatenate(parts)


def weight_signs(neuron: SparseParameters, directions: Array) -> Array:
    """The sign that each dendrite's soma weights must have, or 0, in a neuron that conforms."""
    wanted = directions[neuron.columns] * np.sign(neuron.w)
    return np.asarray(np.sign(np.bincount(neuron.wiring.dendrites, wanted, len(neuron.starts) - 1)))


def conforming(new: SparseParameters, directions: Array) -> SparseParameters:
    """Freshly grown dendrites, changed so that their synapses agree on their weights' sign.

    A dendrite's first synapse is its own split, whose two sides have opposite weights. It takes the
    side that suits the synapses on the way there, and any synapse that still disagrees goes.
    """
    dendrites, firsts, own = new.wiring.dendrites, new.starts[:-1], directions[new.columns]
    wanted, is_first = (
        np.where(own == _FORBIDDEN, 0, own) * np.sign(new.w),
        np.zeros(len(own), bool),
    )
    is_first[firsts] = True
    signs = np.sign(new.soma_weights.sum(axis=0))
    on_the_way = np.sign(np.bincount(dendrites, wanted * ~is_first, len(firsts)))
    turns = np.where(on_the_way * signs < 0, -1, 1)
    flips = np.where(is_first, turns[dendrites], 1)
    is_wrong = (wanted * flips * (signs * turns)[dendrites] < 0) | (own == _FORBIDDEN)
    is_wrong |= (wanted != 0) & (signs == 0)[dendrites]
    turned = new._replace(
        w=new.w * flips, theta=new.theta * flips, soma_weights=new.soma_weights * turns / 2
    )
    return rewiring.with_dendrites(rewiring.with_synapses(turned, ~is_wrong), ~is_wrong[firsts])
