"""Format 2 files keep the behaviour that format 3 changed."""

import json

import numpy as np
import pandas as pd

import numba_dnm


def save_as_format_2(model, path):
    """Save `model`, whose UTC offsets must be fixed, with the keys and shapes of format 2."""
    model.save(path)
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays.pop("header").tobytes()) | {"version": 2}
    for column in header["columns"]:
        for key in ("zone_name", "zone_transitions", "ordered", "folds_ambiguous_case"):
            column.pop(key, None)
    for group in header["inputs"]:
        if group["encoding"] == "calendar":
            del arrays[group.pop("zone_starts")["$array"]]
            group["zone_seconds"] = group.pop("zone_offsets")
            name = group["zone_seconds"]["$array"]
            arrays[name] = arrays[name][0]
    with path.open("wb") as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)


def test_format_2_keeps_its_fixed_offset_and_its_case_folding(tmp_path):
    times = pd.date_range("2024-01-01", periods=200, freq="7h", tz="+05:30")
    X = pd.DataFrame({"time": times, "genotype": pd.Categorical(["aabb", "AaBb"] * 100)})
    model = numba_dnm.fit(X, np.arange(200) % 2, epochs=0)
    save_as_format_2(model, tmp_path / "old")
    numba_dnm.load(tmp_path / "old").save(tmp_path / "resaved")
    variants = X.assign(genotype=["AAbb", "AaBb"] * 100)
    assert (model.transform(variants) != model.transform(X)).any()
    for name in ("old", "resaved"):
        actual = numba_dnm.load(tmp_path / name).transform(variants)
        np.testing.assert_array_equal(actual, model.transform(X))
