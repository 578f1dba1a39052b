"""One self-contained HTML page: a model's importances, its columns' effects and its rules."""

from __future__ import annotations

import base64
import html
import io
from typing import TYPE_CHECKING

import numpy as np

from numba_dnm._util.types import PathLike
from numba_dnm._util.writing import atomic_open, printable
from numba_dnm.explaining.pictures import effects_figure
from numba_dnm.inputs.tables import Table
from numba_dnm.models.neuron import FittedNeuron
from numba_dnm.models.rule_set import RuleSet

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_IMPORTANCES, _N_EFFECTS = 20, 9
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1a1a1a; background: white;
       max-width: 75em; margin: 2em auto; padding: 0 1em; }
p { max-width: 55em; }
h2 { margin-top: 1.6em; border-bottom: 1px solid #ccc; }
td { padding: 0 0.5em; font-size: 14px; overflow-wrap: anywhere; }
td:nth-child(2) { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap; }
td:last-child { width: min(24em, 35vw); }
td div { height: 0.9em; background: #0072B2; }
pre { font-size: 13px; overflow-x: auto; background: #f6f6f6; padding: 1em; }
img { max-width: 100%; }
"""


def _text(text: object) -> str:
    return html.escape(printable(text))


def _image(figure: Figure, description: str) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=figure.dpi)
    source = "data:image/png;base64," + base64.b64encode(buffer.getvalue()).decode()
    return f'<img src="{source}" alt="{description}" width="{figure.get_figwidth() * 100:.0f}">'


def _importances(model: FittedNeuron) -> str:
    shares, names = model.feature_importances_, model.feature_names
    order = np.argsort(-shares, kind="stable")
    rows = [(names[column], shares[column]) for column in order[:_MOST_IMPORTANCES]]
    if len(others := order[_MOST_IMPORTANCES:]):
        rows.append((f"({len(others)} more)", shares[others].sum()))
    longest = max(share for _, share in rows) or 1.0
    lines = (
        f'<tr><td>{_text(name)}<td>{share:.1%}<td><div style="width: {share / longest:.1%}"></div>'
        for name, share in rows
    )
    return "\n".join(["<table>", *lines, "</table>"])


def write_page(
    path: PathLike, title: str, model: FittedNeuron, table: Table, rules: RuleSet, drawn: Figure
) -> None:
    """`table` has the rows to show the effects on, and `drawn` is the rules' picture."""
    listing = "\n".join(map(_text, str(rules).splitlines()))
    page = f"""<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{_text(title)}</title>
<style>{_STYLE}</style>
<h1>{_text(title)}</h1>
<p>A column's <em>contribution</em> to a row is its Shapley value: how far it moves that row's
answer from the average one. These describe the model, and not what causes what.</p>
<h2>Importances</h2>
<p>Each column's share of the mean absolute contributions on the training rows.</p>
{_importances(model)}
<h2>Effects</h2>
<p>Each small dot is a row's contribution, and the line or the large dots are their mean. Dots
spread where an effect depends on other columns; any coloured grids show the strongest pairs.</p>
{_image(effects_figure(model, table, _N_EFFECTS), "The effect of each important column")}
<h2>Rules</h2>
<p>A short list that stands in for the model. It does not always give the model's answer.</p>
<pre>{listing}</pre>
{_image(drawn, "The rules, drawn as a neuron")}
</html>
"""
    with atomic_open(path) as file:
        file.write(page.encode())
