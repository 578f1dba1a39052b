"""Each step turns a model file's document into that of the next format version.

The steps spell out their keys and values, so that they stay right as the code moves on.
"""

import re
from collections.abc import Callable

import numpy as np

from numba_dnm._util.types import JsonDict

_ROBUST_STEP = 1.5  # between the two values of an indicator that is centred on its share


def _from_1(old: JsonDict) -> JsonDict:
    """Format 1 had flat keys, and all inputs in one set of arrays."""
    target, origin = _group(old, "target."), old["features.origin"]
    ramps, indicators = _inputs_from_1(_group(old, "encoding."), old["features.levels"])
    ranges = np.full((2, len(old["features.names"])), np.nan)
    if len(ramps["knot"]):
        ranges[:, ramps["column"]] = ramps["knot"][[0, -1]]
    return {
        "kind": old["kind"],
        "columns": [_column_from_1(old, index) for index in range(ranges.shape[1])],
        "has_names": old["features.named"],
        "training_ranges": ranges,
        "source_file": {
            "all_columns": origin.get("columns", ()),
            "has_header": origin.get("header", True),
            "missing_marks": origin.get("missing", ()),
            "value_marks": origin.get("not_missing", ()),
            "has_decimal_commas": origin.get("decimal_commas", False),
        },
        "source_target": _notation_from_1(origin, target["name"]),
        "inputs": [group for group in (ramps, indicators) if len(group["column"])],
        "target": {
            "labels": target["classes"],
            "positive_index": target["positive"],
            "cutoff": target["threshold"],
            "offset": target["centre"],
            "unit": target["scale"],
            "column": target["name"],
        },
        **(_model_from_1(old) if old["kind"] == "Model" else _rules_from_1(old)),
    }


def _group(old: JsonDict, prefix: str) -> JsonDict:
    return {key.removeprefix(prefix): value for key, value in old.items() if key.startswith(prefix)}


def _column_from_1(old: JsonDict, index: int) -> JsonDict:
    name, origin = old["features.names"][index], old["features.origin"]
    column: JsonDict = {"name": name}
    if (levels := old["features.levels"].get(str(index))) is not None:
        column |= {"holds": "category" if levels else "free text", "levels": _levels_from_1(levels)}
    elif index in old["features.booleans"]:
        column["holds"] = "boolean"
    else:
        column |= _notation_from_1(origin, name) or {"holds": "number or time"}
    if name in old["features.left_out"]:
        column["unused"] = old["features.left_out"][name]
    return column


def _levels_from_1(levels: list[str]) -> list[str]:
    """Dates that were categories had their seconds from 1970 for names."""
    if all(re.fullmatch(r"-?\d{8,11}", level) and not int(level) % 86_400 for level in levels):
        return [str(np.datetime64(int(level) // 86_400, "D")) for level in levels]
    return levels


def _notation_from_1(origin: JsonDict, name: str) -> JsonDict:
    if name in origin.get("dates", ()):
        return {"holds": "date", "dates": origin["dates"][name], "century_from": 1969}
    return {"in_unit": origin["units"][name]} if name in origin.get("units", ()) else {}


def _inputs_from_1(arrays: JsonDict, levels: dict[str, list[str]]) -> tuple[JsonDict, JsonDict]:
    n_ramps = arrays["knots"].shape[1]
    columns, base, fill = (np.split(arrays[key], [n_ramps]) for key in ("columns", "base", "fill"))
    ramps: JsonDict = {"column": columns[0], "missing": fill[0], "start": base[0]}
    ramps |= {"encoding": "ramp", "knot": arrays["knots"], "slope": arrays["slopes"]}
    # With one indicator for two levels, the unknown counted as the commoner. Centred, 0 is average.
    sources, off, on = columns[1].tolist(), base[1], fill[1]
    is_alone = [len(levels.get(str(c), ())) == 2 and sources.count(c) == 1 for c in sources]
    unknown = np.where(np.array(is_alone, bool) & np.isclose(on - off, _ROBUST_STEP), 0.0, off)
    indicators = {"encoding": "indicator", "column": columns[1], "level": arrays["levels"]}
    missing = np.where(np.isnan(arrays["levels"]), on, unknown)
    return ramps, indicators | {"missing": missing, "unseen": unknown, "low": off, "high": on}


def _model_from_1(old: JsonDict) -> JsonDict:
    w, n_inputs = old["w"], old["w"].shape[1]
    if old["theta"].shape != w.shape or n_inputs != len(old["encoding.columns"]):
        raise ValueError("the synapses do not fit the inputs")
    wiring = {"first": np.arange(0, w.size + 1, n_inputs), "input": np.arange(w.size) % n_inputs}
    return {
        "synapses": {**wiring, "w": w.ravel(), "theta": old["theta"].ravel()},
        "soma": {"weights": old["soma_weights"], "bias": old["soma_bias"]},
        "settings": old["options"],
        "training": {
            "by_epoch": _group(old, "history."),
            "revivals": old["revived_at"],
            "dendrite_means": old["activity"],
            "column_importances": old["importances"],
            "candidates_scored": old["n_evaluations"],
        },
    }


def _rules_from_1(old: JsonDict) -> JsonDict:
    keys = ("on", "is", "than", "passes_missing", "percent_if_unknown", "calendar_part")
    return {
        "rules": [
            [dict(zip(keys, [*c, None, None], strict=True)) for c in r] for r in old["conditions"]
        ],
        "votes": {"rules": old["points"], "start": old["bias_points"], "power": old["exponent"]},
        "evidence": {"fires": old["coverage"], "hits": old["precision"], "rows": old["scores"]},
        "circuit": old["is_circuit"],
    }


def _from_2(old: JsonDict) -> JsonDict:
    """Format 2 had one UTC offset per calendar input, and folded case even where it mattered."""
    columns = [
        column | {"folds_ambiguous_case": True} if "levels" in column else column
        for column in old["columns"]
    ]
    inputs = [dict(group) for group in old["inputs"]]
    for group in inputs:
        if group["encoding"] == "calendar":
            offsets = group.pop("zone_seconds")[None]
            group |= {"zone_starts": np.zeros_like(offsets), "zone_offsets": offsets}
    return old | {"columns": columns, "inputs": inputs}


MIGRATIONS: dict[int, Callable[[JsonDict], JsonDict]] = {1: _from_1, 2: _from_2}
