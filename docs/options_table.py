"""Print the table of docs/options.md from the options' declarations."""

from numba_dnm.options import PRESETS, SPECS, resolve


def table() -> str:
    presets = [
        resolve({"preset": name, "random_state": 0}).replace(random_state=None) for name in PRESETS
    ]
    rows = [["option", "meaning", "values", *(f"`{name}`" for name in PRESETS)], ["---"] * 5]
    for name, spec in SPECS.items():
        defaults = (getattr(preset, name) for preset in presets)
        shown = ("" if value is None else f"`{value}`" for value in defaults)
        rows.append([f"`{name}`", spec.help, spec.values, *shown])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


if __name__ == "__main__":
    print(table())
