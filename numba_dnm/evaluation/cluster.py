"""The seam between evaluation and the machines that do it: this one, or a Dask cluster."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import uuid
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from typing import TYPE_CHECKING

from numba_dnm._util.extras import require
from numba_dnm._util.version import VERSION
from numba_dnm.evaluation.runs import Evaluator, Outcome, Task
from numba_dnm.inputs.problem import Data
from numba_dnm.training.loop import Callback, DivergenceError, Progress

if TYPE_CHECKING:
    from distributed import Client, Future

_CONNECT_SECONDS = 10
_POLL_SECONDS = 0.2
# With more than two a thread, Dask queues the pieces for whichever worker is free, where it would
# otherwise crowd them onto the workers that have the data already.
_PIECES_A_THREAD = 3
_PIECES_WITHOUT_WORKERS = 16  # work in the queue is what makes an adaptive cluster grow


@contextlib.contextmanager
def evaluator(data: Data, scheduler: str | Client | None = None) -> Iterator[Evaluator]:
    """An evaluator for `data`. `scheduler` is None for this machine, an address or a Dask client.

    The outcomes are the same either way. A client that was given stays open.
    """
    if scheduler is None:
        yield Evaluator(data)
        return
    with _connected(scheduler) as client:
        if not client.nthreads():
            warnings.warn("the Dask cluster has no workers yet: waiting for one", stacklevel=3)
        # Unlike scattered data, a task's result is made again if every worker that has it dies.
        with _large_messages():
            sent = client.submit(functools.partial(_receive, data), key=_key("data"))
        try:
            yield _ClusterEvaluator(data, client, sent)
        finally:
            sent.release()


@contextlib.contextmanager
def _connected(scheduler: str | Client) -> Iterator[Client]:
    distributed = require("distributed", "dask")
    if isinstance(scheduler, distributed.Client):
        if scheduler.status != "running":
            raise ValueError(f"the Dask client is {scheduler.status}: pass one that is connected")
        yield scheduler
        return
    if not isinstance(scheduler, str) or not scheduler.strip():
        raise ValueError(
            f"the scheduler must be a Dask client or tcp://HOST:PORT, not {scheduler!r}"
        )
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with client:
        yield client


@contextlib.contextmanager
def _large_messages() -> Iterator[None]:
    """Dask's advice to scatter them is not for our user."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


def _key(kind: str) -> str:
    return f"numba_dnm_{kind}-{uuid.uuid4().hex}"


def _receive(data: Data) -> Data:
    return data


def _run_piece(tasks: Sequence[Task], version: str, data: Data) -> list[Outcome | DivergenceError]:
    """On a worker. Dask fills its cores with pieces, so each takes one unless `n_jobs` is set."""
    if version != VERSION:
        raise ValueError(
            f"a Dask worker has numba_dnm {VERSION}, but this machine has {version}: "
            "install the same version everywhere"
        )
    outcomes = Evaluator(data).run([t._replace(options=t.options.fill(n_jobs=1)) for t in tasks])
    for outcome, task in zip(outcomes, tasks, strict=True):
        if isinstance(outcome, Outcome):
            outcome.model.options = outcome.model.options.replace(n_jobs=task.options.n_jobs)
    return outcomes


class _ClusterEvaluator(Evaluator):
    def __init__(self, data: Data, client: Client, sent: Future) -> None:
        super().__init__(data)
        self._client, self._sent = client, sent

    def run(
        self, tasks: Sequence[Task], callback: Callback | None = None
    ) -> list[Outcome | DivergenceError]:
        if not tasks:
            return []
        lost = require("distributed", "dask").KilledWorker, CancelledError, ConnectionError
        futures = []
        try:
            futures = self._submit(tasks)
            return [outcome for f in futures for outcome in _await(f, futures, callback)]
        except lost as error:
            raise ConnectionError(f"the Dask cluster could not finish the work: {error}") from None
        finally:
            for future in futures:  # after Ctrl-C or a timeout, this drops what has not started
                future.release()

    def _submit(self, tasks: Sequence[Task]) -> list[Future]:
        if self._client.status != "running":
            raise ConnectionError("the connection to the scheduler was lost")
        n_threads = sum(self._client.nthreads().values())
        n_pieces = min(len(tasks), _PIECES_A_THREAD * n_threads or _PIECES_WITHOUT_WORKERS)
        ends = [len(tasks) * piece // n_pieces for piece in range(n_pieces + 1)]
        group = _key("fits")
        with _large_messages():
            return [
                self._client.submit(
                    functools.partial(_run_piece, tasks[start:end], VERSION),
                    self._sent,
                    key=(group, start),
                )
                for start, end in itertools.pairwise(ends)
            ]


def _await(
    future: Future, futures: Sequence[Future], callback: Callback | None
) -> list[Outcome | DivergenceError]:
    """One piece's result, with reports on all of them meanwhile."""
    while True:
        with contextlib.suppress(TimeoutError):
            future.exception(timeout=_POLL_SECONDS)
        is_done = future.done()
        if callback is not None:
            callback(Progress(sum(each.done() for each in futures) / len(futures), 0, math.nan))
        if is_done:
            return future.result()
