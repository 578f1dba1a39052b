"""Finished trials in an Optuna storage.

A trial is written once, when it is finished, so no way of ending the process leaves one running.
A study is named by a hash of all that decides its trials, so unlike trials never share one.
"""

import contextlib
import hashlib
import itertools
import json
import math
import os
import random
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from numba_dnm._util.types import JsonDict
from numba_dnm.evaluation.runs import Evaluator, Outcome, tasks_for
from numba_dnm.search.plan import Plan, Trial
from numba_dnm.search.proposing import quiet_optuna
from numba_dnm.search.redacting import is_url, redact
from numba_dnm.search.space import MACHINE_OPTIONS

if TYPE_CHECKING:
    from optuna import Study
    from optuna.storages import BaseStorage
    from optuna.storages.journal import JournalFileBackend
    from optuna.trial import FrozenTrial

type Storage = str | os.PathLike[str] | BaseStorage

_RECORD = "numba_dnm"  # the user attribute that holds a whole `Trial`
# The release in which each preset's training last changed. Trials from before it would score
# otherwise today, so their study stays as it is and a new one starts beside it.
_TRAINING_VERSIONS = {"paper": "0.1.0", "tabular": "0.3.0"}
_DATABASE_TRIES = 10
_JOURNAL_START = b'{"op_code"'
_STALE_LOCK_SECONDS = 3  # a lock is held for one short write, so an older one is a dead process's


def describe(plan: Plan, evaluator: Evaluator) -> JsonDict:
    """All that decides a search's trials, as JSON values."""
    data, options = evaluator.data, plan.options
    folds = hashlib.sha256(repr([held.tolist() for _, held in plan.folds]).encode())
    description = {
        "version": _TRAINING_VERSIONS[options.preset],
        "data": data.fingerprint(),
        "target": [data.target.task, int(data.target.positive), data.target.threshold],
        "folds": folds.hexdigest(),
        "options": options.replace(**dict.fromkeys(MACHINE_OPTIONS)).described(),
        "space": {name: list(ends) for name, ends in plan.space.items()},
        "metric": plan.metric,
        "batch": plan.batch,
    }
    if data.sample_weight is not None:
        description["scores"] = "weighted"
    if not isinstance(options.init, str) or callable(options.optimizer):
        # A name says too little about a function or given weights; what they make of a fold does.
        (fit,) = evaluator.run(tasks_for(options, plan.folds[:1]))
        made = fit.test_outputs.tobytes() if isinstance(fit, Outcome) else os.urandom(16)
        description["first_fit"] = hashlib.sha256(made).hexdigest()
    return description


def study_name(label: str, description: JsonDict) -> str:
    digest = hashlib.sha256(json.dumps(description, sort_keys=True).encode())
    return f"{label}-{digest.hexdigest()[:10]}"


def shown(storage: object) -> str:
    """Where a storage is, with no password."""
    if not isinstance(storage, str | os.PathLike):
        return type(storage).__name__
    text = os.fspath(storage)
    return redact(text, text) if is_url(text) else text


class Store:
    """One study. `storage` is a journal file's path, a URL or an Optuna storage object."""

    def __init__(self, storage: Storage, name: str, plan: Plan, description: JsonDict) -> None:
        self._storage, self._plan = storage, plan
        with _access(self._storage) as optuna:
            self._study: Study = optuna.create_study(
                storage=_open(optuna, storage),
                study_name=name,
                direction="maximize" if plan.sign > 0 else "minimize",
                load_if_exists=True,
            )
            if _RECORD not in self._study.user_attrs:
                self._study.set_user_attr(_RECORD, description)

    def load(self) -> list[Trial]:
        with _access(self._storage):
            return _trials_of(self._study)

    def keep(self, trials: Sequence[Trial]) -> None:
        with _access(self._storage) as optuna:
            self._study.add_trials([self._frozen(optuna, trial) for trial in trials])

    def _frozen(self, optuna: ModuleType, trial: Trial) -> "FrozenTrial":
        space, states = self._plan.space, optuna.trial.TrialState
        params = {name: value for name, value in trial.params.items() if space[name].holds(value)}
        record = vars(trial).copy()
        if trial.failure:  # JSON has no NaN
            del record["score"], record["sd"]
        return optuna.trial.create_trial(
            state=states.FAIL if trial.failure else states.COMPLETE,
            value=None if trial.failure else trial.score,
            params=params,
            distributions={name: space[name].distribution() for name in params},
            user_attrs={_RECORD: record},
        )


def stored_trials(storage: Storage) -> dict[str, list[Trial]]:
    """The trials of every search in a storage, whichever release ran it.

    Parameters
    ----------
    storage : path, URL or Optuna storage
        As in `tune`.

    Returns
    -------
    dict of str to list of Trial
        Each study's trials in order, by the study's name.
    """
    with _access(storage) as optuna:
        if isinstance(storage, str | os.PathLike) and not is_url(os.fspath(storage)):
            Path(storage).expanduser().stat()  # or opening would create it
        opened = _open(optuna, storage)
        names = optuna.get_all_study_names(opened)
        studies = {name: optuna.load_study(study_name=name, storage=opened) for name in names}
        return {name: _trials_of(s) for name, s in studies.items() if _RECORD in s.user_attrs}


def _trials_of(study: "Study") -> list[Trial]:
    """In order. Two processes that ran the same trial stored the same result."""
    stored = [trial.user_attrs.get(_RECORD) for trial in study.get_trials(False)]
    records = {record["number"]: record for record in stored if record}
    numbers = itertools.takewhile(records.__contains__, itertools.count())
    return [Trial(**{"score": math.nan, "sd": math.nan, **records[n]}) for n in numbers]


@contextlib.contextmanager
def _access(storage: Storage) -> Iterator[ModuleType]:
    """Any driver's error, as one line that has no password and no chain to one that does."""
    with quiet_optuna() as optuna:
        try:
            yield optuna
        except Exception as error:
            cause = error.__cause__ or error
            reason = str(cause).partition("\n")[0] or type(cause).__name__
            if isinstance(storage, str) and is_url(storage):
                reason = redact(reason, storage)
            raise OSError(f"cannot use the storage {shown(storage)}: {reason}") from None


def _open(optuna: ModuleType, storage: Storage) -> "BaseStorage":
    journal = optuna.storages.journal
    if not isinstance(storage, str | os.PathLike):
        return storage
    if not is_url(text := os.fspath(storage)):
        return journal.JournalStorage(_journal_file(journal, Path(text).expanduser().resolve()))
    if text.startswith(("redis:", "rediss:")):
        return journal.JournalStorage(journal.JournalRedisBackend(text))
    return _database(optuna, text)


def _database(optuna: ModuleType, url: str) -> "BaseStorage":
    """Searches that start together race to make a new database's tables; the losers try again."""
    from sqlalchemy.exc import ArgumentError, DBAPIError

    # SQLite has one writer at a time, and by default the others wait for only five seconds.
    patient = {"engine_kwargs": {"connect_args": {"timeout": 120}}} if url[:6] == "sqlite" else {}
    for _ in range(_DATABASE_TRIES - 1):
        try:
            return optuna.storages.RDBStorage(url, **patient)
        except Exception as error:  # the driver, SQLAlchemy and Alembic each have their own kinds
            is_unreachable = isinstance(error, DBAPIError) and error.statement is None
            if is_unreachable or isinstance(error, ArgumentError | ImportError | ValueError):
                raise
            time.sleep(random.SystemRandom().uniform(0.05, 0.5))
    return optuna.storages.RDBStorage(url, **patient)


def _journal_file(journal: ModuleType, path: Path) -> "JournalFileBackend":
    with path.open("ab+") as file:
        file.seek(0)
        if not _JOURNAL_START.startswith(file.read(len(_JOURNAL_START))):
            raise ValueError(
                "it is not an Optuna journal. Name another file, or a URL such as sqlite:///FILE"
            )
        lock = journal.JournalFileOpenLock(str(path), grace_period=_STALE_LOCK_SECONDS)
        lock.acquire()
        try:  # half a line, from a crash or a full disk, would spoil the next one written
            file.seek(0)
            if (content := file.read()) and not content.endswith(b"\n"):
                file.truncate(content.rfind(b"\n") + 1)
        finally:
            lock.release()
    return journal.JournalFileBackend(str(path), lock)
