"""A forecaster's history as a part of the model file."""

from dataclasses import asdict, replace

import numpy as np

from numba_dnm._util.types import JsonDict
from numba_dnm.forecasting.history import Columns, History
from numba_dnm.forecasting.panel import Panel
from numba_dnm.forecasting.spacing import Spacing
from numba_dnm.inputs.column_types import ColumnType
from numba_dnm.inputs.tables import Table
from numba_dnm.models import model_file


def describe_history(history: History) -> JsonDict:
    panel, known = history.panel, history.panel.known
    ids = [each.item() if isinstance(each, np.generic) else each for each in history.ids or ()]
    return vars(history) | {
        "ids": [each if isinstance(each, int | float) else str(each) for each in ids] or None,
        "spacing": history.spacing and asdict(history.spacing),
        "panel": {"values": panel.values, "lengths": panel.lengths},
        "known": known and {
            "values": known.values,
            "levels": list(known.levels.items()),
            "types": [(index, asdict(found)) for index, found in known.types.items()],
        },
    }  # fmt: skip


def restore_history(saved: JsonDict, horizon: int) -> History:
    columns, known = Columns(*saved["columns"]), saved.pop("known")
    values, lengths = saved["panel"]["values"].astype(float), saved["panel"]["lengths"]
    ends = np.cumsum(lengths + horizon) - horizon
    model_file.expect_shapes((values, (ends[-1] + horizon,)))
    if lengths.min() < 1 or np.isnan(values[ends - lengths]).any():
        raise ValueError("a series has no first value")
    if known:
        types = {index: ColumnType(**found) for index, found in known["types"]}
        known = Table(known["values"], columns.known, dict(known["levels"]), types)
    spacing = saved["spacing"] and Spacing(**saved["spacing"])
    panel = Panel(values, ends - lengths, ends, known)
    return replace(History(**saved), columns=columns, panel=panel, spacing=spacing)
