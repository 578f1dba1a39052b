"""The study's `--method NAME SETTING...`: a set of options, or scikit-learn estimators."""

import ast
import pkgutil
from collections.abc import Mapping, Sequence

from numba_dnm._util.errors import InputError
from numba_dnm.cli.flags import parse_option
from numba_dnm.evaluation.peers import Estimator


def parse(typed: Sequence[Sequence[str]]) -> dict[str, object]:
    """As `run_study` takes its `methods`."""
    methods: dict[str, object] = {}
    for name, *words in typed:
        if name in methods or "=" in name:
            raise ValueError(f"each --method starts with a name of its own, and {name!r} is none")
        try:
            methods[name] = _method(words)
        except (ValueError, TypeError) as error:
            raise InputError(f"--method {name}: ", error) from None
    return methods


def _method(words: Sequence[str]) -> object:
    """A word without `=` names an estimator, and takes the settings that follow it."""
    options: dict[str, str] = {}
    estimators: list[tuple[str, dict[str, str]]] = []
    for word in words:
        name, equals, text = word.partition("=")
        if equals:
            (estimators[-1][1] if estimators else options)[name.replace("-", "_")] = text
        elif ":" in word and not options:
            estimators.append((word, {}))
        else:
            raise ValueError(
                f"cannot use {word!r}: give options such as k=10, or else an estimator and its "
                "parameters such as sklearn.svm:SVC C=10"
            )
    if estimators:
        return [_estimator(*pair) for pair in estimators]
    return {name: parse_option(name, text) for name, text in options.items()}


def _estimator(path: str, settings: Mapping[str, str]) -> Estimator:
    """`path` names an estimator, its class, or a function that makes one."""
    try:
        found = pkgutil.resolve_name(path)
    except (ImportError, AttributeError) as error:
        raise ValueError(f"{path} cannot be loaded: {error}") from None
    parameters = {name: _literal(text) for name, text in settings.items()}
    if isinstance(found, type) or not hasattr(found, "get_params"):
        return found(**parameters)
    from sklearn.base import clone

    return clone(found).set_params(**parameters)


def _literal(text: str) -> object:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text
