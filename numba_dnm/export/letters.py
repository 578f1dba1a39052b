"""`fold_case` turned round, for C and ONNX, which have no Unicode tables."""

import functools

from numba_dnm.inputs.levels import fold_letter

_LAST_CASED = 0x1FFFF


@functools.cache
def other_forms() -> dict[str, str]:
    """For each folded character, the other characters that fold to it."""
    forms: dict[str, str] = {}
    for letter in map(chr, range(_LAST_CASED)):
        if (folded := fold_letter.__wrapped__(letter)) != letter:
            forms[folded] = forms.get(folded, "") + letter
    return forms
