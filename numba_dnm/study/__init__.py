"""The paper's experiment and its Section 3, and comparisons of your own in the same form."""

from numba_dnm.study.diagnosis import Diagnosis, diagnose
from numba_dnm.study.results import Study
from numba_dnm.study.running import run_study

__all__ = ["Diagnosis", "Study", "diagnose", "run_study"]
