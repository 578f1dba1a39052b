"""A trained neuron as rules that a person can read."""

from numba_dnm.models.conditions import Condition
from numba_dnm.rules.circuit import synapse_states, to_circuit
from numba_dnm.rules.making import to_rules
from numba_dnm.rules.result import Rules

__all__ = ["Condition", "Rules", "synapse_states", "to_circuit", "to_rules"]
