"""The table of rules and its `membranes` function in C."""

import numpy as np

from numba_dnm._util.errors import InputError, Option
from numba_dnm._util.types import Array
from numba_dnm.export import c_text
from numba_dnm.export.c_source import CSource
from numba_dnm.export.precision import FLOAT_WHOLE
from numba_dnm.export.rule_list import ABOVE, EQUALS, IN, NEVER, RuleList

_KINDS = (ABOVE, EQUALS, IN, NEVER)  # as the template numbers them


def add_rules(source: CSource, body: RuleList) -> None:
    precision, n_outputs, comparisons = source.precision, len(body.bias), body.comparisons
    bias = source.tables(bias=c_text.smallest(body.bias))
    if not body.rules:
        source.add("constant", tables=bias, n_outputs=n_outputs, membrane="int32_t")
        return
    members, starts = body.all_members
    if len(members) >= FLOAT_WHOLE and not precision.is_double:
        problem = "these rules name too many levels for a float: use "
        raise InputError(problem, Option("precision", "double"))

    def field(name: str) -> list[float]:
        return [getattr(each, name) for each in comparisons]

    is_set = [each.kind == IN for each in comparisons]  # whose value is where its bits start
    fields = {
        "value": precision.reals(np.where(is_set, starts, field("value"))),
        **({"alias": precision.reals(field("alias"))} if precision.is_double else {}),
        "kind": c_text.smallest([_KINDS.index(each.kind) for each in comparisons]),
        **{key: c_text.smallest(field(key)) for key in ("column", "negated", "if_missing")},
    }
    lengths = c_text.smallest([len(rule) for rule in body.rules])
    tables, levels = source.tables(lengths=lengths, points=c_text.smallest(body.weights)), ""
    if any(field("n_levels")):
        fields["if_unseen"] = c_text.smallest(field("if_unseen"))
        tables += "\n" + source.tables(members=np.packbits([*members, False], bitorder="little"))
        levels = source.fill("rule_levels")
    source.add(
        "rules",
        **_conditions(source, fields, body),
        levels=levels,
        not_alias=f" && cell != {source.words['AT']}(c->alias)" * precision.is_double,
        tables=f"{tables}\n{bias}",
        point=f"{10.0**body.exponent:g}",
        sum_type="int32_t" if 100 * body.largest_total < 2**31 else "int64_t",
        n_rules=len(body.rules),
        n_outputs=n_outputs,
    )


def _conditions(source: CSource, fields: dict[str, Array], body: RuleList) -> dict[str, str]:
    """The members of a struct, widest first, and one for each of the rules' comparisons."""
    fields = dict(sorted(fields.items(), key=lambda item: -item[1].itemsize))
    size, widest = (
        sum(a.itemsize for a in fields.values()),
        max(a.itemsize for a in fields.values()),
    )
    source.table_bytes += size * len(body.comparisons)
    source.padding_bytes += -size % widest * len(body.comparisons)
    entries, lines = zip(*map(c_text.literals, fields.values()), strict=True), []
    for number, rule in enumerate(body.rules, 1):
        lines.append(f"    /* Rule {number} */")
        for each, entry in zip(rule, entries, strict=False):
            lines.append(f"    {{{', '.join(entry)}}}, /* {c_text.comment(each.text)} */")
    members = (f"    {c_text.type_of(array)} {key};" for key, array in fields.items())
    return {"members": "\n".join(members), "conditions": "\n".join(lines)}
