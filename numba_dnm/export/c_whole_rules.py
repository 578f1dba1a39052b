"""Rules in whole numbers, as plain `if`s: on AVR those take a third of a table's time."""

import math
from decimal import Decimal

import numpy as np

from numba_dnm.export import c_text
from numba_dnm.export.blueprint import Blueprint
from numba_dnm.export.c_source import CSource
from numba_dnm.export.rule_list import ABOVE, EQUALS, IN, Comparison, RuleList
from numba_dnm.export.whole_columns import WholeColumns
from numba_dnm.models.conditions import FULLY


def add_rules(source: CSource, blueprint: Blueprint, body: RuleList, columns: WholeColumns) -> None:
    n_outputs, bias = len(body.bias), c_text.smallest(body.bias)
    if not body.rules:
        source.add(
            "constant", tables=source.tables(bias=bias), n_outputs=n_outputs, membrane="int32_t"
        )
        return
    if FULLY * body.largest_total >= 2**31:
        raise ValueError("these rules have too many points for 32 bits: export them in float")
    members, starts = body.all_members
    tables, sets = source.tables(points=c_text.smallest(body.weights), bias=bias), ""
    if len(members):
        bits = source.tables(members=np.packbits(members, bitorder="little"))
        sets = source.fill(
            "whole_sets", tables=bits, bit_type="uint16_t" if len(members) < 2**16 else "uint32_t"
        )
    lines, next_start = [], iter(starts.tolist())
    for number, rule in enumerate(body.rules):
        lines += [f"    do {{ /* Rule {number + 1} */", f"        uint8_t degree = {FULLY};"]
        # The least share comes last, so that setting the degree always lowers it.
        for each, start in sorted(zip(rule, next_start, strict=False), key=lambda p: -_share(p[0])):
            load = f"cell = x[{columns.slot_of[each.column]}];"
            lines += [
                f"        {load} /* {c_text.comment(each.text)} */",
                *_test(source, each, start, columns),
            ]
        lines += [f"        degrees[{number}] = degree;", "    } while (0);"]
    source.pieces += ["rule"] * len(body.rules) + ["rounding"] * (len(blueprint.labels) != 2)
    is_wide = FULLY * np.abs(body.weights).max() >= 2**15
    source.pieces += ["wide_product"] * bool(is_wide) + ["class_rules"] * (n_outputs > 1)
    source.pieces += ["rule_loop"] * (len(body.rules) > 1)
    source.add(
        "whole_rules",
        tables=tables,
        sets=sets,
        rules="\n".join(lines),
        total_type="int16_t" if body.largest_total < 2**15 else "int32_t",
        count_type=c_text.type_of(c_text.smallest(len(body.rules))),
        product_type="int32_t" if is_wide else "int16_t",
        top_step=FULLY << max(body.largest_total.bit_length() - 1, 0),
        point=f"{10.0**body.exponent:g}",
        n_rules=len(body.rules),
        n_outputs=n_outputs,
    )


def _share(each: Comparison) -> int:
    """Its one degree for unknown values that is neither all nor nothing, if it has one."""
    return min(degree or FULLY for degree in (each.if_missing, each.if_unseen))


def _test(source: CSource, each: Comparison, start: int, columns: WholeColumns) -> list[str]:
    """Lines that leave the rule if the comparison fails. A set's bits lie from `start` on."""
    slot, name = columns.slot_of[each.column], source.name
    unsigned = f"u{source.precision.c_type}"
    fails = "" if each.negated else "1"  # where only missing values count
    if each.kind == ABOVE:
        threshold = math.floor(Decimal(repr(each.value)).scaleb(columns.slots[slot].power))
        threshold = min(max(threshold, columns.missing + 1), ~columns.missing - 1)
        source.pieces += ["long_threshold"] * (not 0 <= threshold < 256)
        fails = f"cell {'>' if each.negated else '<='} {threshold}"
    elif each.kind == EQUALS:
        fails = f"cell {'==' if each.negated else '!='} {int(each.value)}"
    elif each.kind == IN:
        fails = f"{'!' * (not each.negated)}{name}_is_member({start}u + ({unsigned})cell)"
    unknowns = [(f"{name}_is_gap(cell)", each.if_missing)]
    if each.n_levels:
        unseen = f"({unsigned})cell >= {each.n_levels}", each.if_unseen
        unknowns = [unseen] if each.if_unseen == each.if_missing else [*unknowns, unseen]
    if each.kind != IN and all(degree == FULLY * each.negated for _, degree in unknowns):
        unknowns = []  # the comparison itself gives that
    actions = {0: "break;", FULLY: "{}"}
    branches = [f"if ({is_so}) {actions.get(d, f'degree = {d};')}" for is_so, d in unknowns]
    branches += [f"if ({fails}) break;"] * bool(fails)
    source.pieces += [f"test_{each.kind.lower()}"]
    source.pieces += ["unseen" if "is_gap" not in is_so else "missing" for is_so, _ in unknowns]
    return [f"        {'else ' * bool(number)}{branch}" for number, branch in enumerate(branches)]
