"""What a header will take on a board: its tables, and its code by the pieces that it has."""

from typing import NamedTuple

from numba_dnm.export.blueprint import Blueprint
from numba_dnm.export.c_source import CSource
from numba_dnm.export.neuron import ExportedNeuron

AVR, CORTEX_M0 = "ATmega328P", "Cortex-M0"
_AVR_FLASH = 32_768

# Bytes of code, with the library routines that it calls, from GCC at -Os, on AVR and
# on Cortex-M0. They are fitted by least squares to the linker's sizes for varied models and rules.
_CODE: dict[str, dict[str, tuple[int, int]]] = {
    "float": {
        "neuron": (2130, 3900),
        "rules": (650, 630),
        "ramp": (640, 200),
        "indicator": (160, 100),
        "lookup": (180, 0),
        "numbered_levels": (20, 0),
        "level_case": (70, 80),
        "rule_levels": (460, 320),
        "packed_synapses": (150, 110),
        "many_classes": (210, 550),
        "regression": (220, 220),
        "division": (260, 1100),
    },
    "double": {
        "neuron": (0, 10270),
        "rules": (0, 830),
        "lookup": (0, 1070),
        "calendar": (0, 3820),
        "rule_levels": (0, 540),
        "many_classes": (0, 650),
        "division": (0, 2360),
    },
    "int16_t": {
        "whole_neuron": (930, 470),
        "whole_ramp": (200, 110),
        "indicator": (160, 70),
        "lookup": (80, 40),
        "level_case": (0, 20),
        "many_classes": (260, 130),
        "whole_regression": (0, 40),
        "whole_exp_regression": (170, 130),
        "whole_rules": (34, 22),
        "rule": (11, 6),
        "test_above": (3, 9),
        "test_in": (39, 20),
        "test_never": (4, 9),
        "missing": (16, 7),
        "unseen": (18, 14),
        "long_threshold": (1, 4),
        "wide_product": (31, 1),
        "rounding": (96, 0),
        "rule_loop": (118, 27),
        "class_rules": (-66, -5),
    },
    "int32_t": {
        "whole_neuron": (960, 470),
        "whole_ramp": (260, 140),
        "lookup": (60, 0),
        "level_case": (180, 90),
        "many_classes": (220, 90),
        "whole_regression": (0, 10),
        "whole_exp_regression": (110, 40),
        "whole_rules": (59, 26),
        "rule": (14, 8),
        "test_in": (10, 3),
        "test_never": (8, 0),
        "missing": (31, 15),
        "unseen": (28, 17),
        "long_threshold": (0, 7),
        "wide_product": (38, 0),
        "rounding": (101, 26),
        "rule_loop": (49, 8),
        "class_rules": (-15, 0),
    },
    "int64_t": {
        "whole_neuron": (1130, 540),
        "whole_ramp": (370, 220),
        "indicator": (400, 0),
        "lookup": (160, 40),
        "level_case": (350, 60),
        "many_classes": (180, 60),
        "whole_rules": (227, 50),
        "test_above": (0, 29),
        "test_in": (39, 11),
        "missing": (22, 0),
        "unseen": (62, 28),
        "long_threshold": (46, 0),
        "rounding": (109, 67),
    },
}


class Footprint(NamedTuple):
    """Bytes that a call of `NAME_predict` adds to a program. It takes no static RAM."""

    flash: int
    stack: int


def footprints(source: CSource, blueprint: Blueprint) -> dict[str, Footprint]:
    """By board. AVR has no double."""
    precision, body = blueprint.precision, blueprint.body
    stack = 4 * len(body.bias) + (100 if precision.is_double else 40)
    if isinstance(body, ExportedNeuron):
        stack += (
            body.n_inputs * 2 + 40
            if precision.is_whole
            else body.n_inputs * precision.n_bytes + 170
        )
    else:
        stack += len(body.rules) if precision.is_whole else 4 * len(body.bias)
    costs = _CODE.get(precision.c_type, {})
    avr, arm = (sum(costs.get(piece, (0, 0))[board] for piece in source.pieces) for board in (0, 1))
    found = {
        AVR: Footprint(source.table_bytes + avr, stack),
        CORTEX_M0: Footprint(source.table_bytes + source.padding_bytes + arm, stack + 30),
    }
    return {board: each for board, each in found.items() if board != AVR or not precision.is_double}


def size_lines(found: dict[str, Footprint]) -> list[str]:
    return [
        f"{board}: predicting takes about {round(each.flash, -1):,} bytes of flash, "
        f"and {round(each.stack, -1):,} of RAM on the stack."
        + " That is more flash than it has."
        * (board == AVR and each.flash > _AVR_FLASH)
        for board, each in found.items()
    ]
