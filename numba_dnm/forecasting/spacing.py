"""How far apart a series' times are, which season that implies, and which times come next."""

from dataclasses import dataclass

import numpy as np

from numba_dnm._util.types import Array

NUMBERS, SECONDS, DAYS, MONTHS = "numbers", "seconds", "days", "months"
_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
_ONE_DAY, _ONE_MONTH = np.timedelta64(1, "D"), np.timedelta64(1, "M")
_EVERY_DAY = "1111111"
_LONGEST_SEASON = 1440
_NAMES = {
    (SECONDS, _HOUR): "hourly",
    (DAYS, 1): "daily",
    (DAYS, 7): "weekly",
    (MONTHS, 1): "monthly",
    (MONTHS, 3): "quarterly",
    (MONTHS, 12): "yearly",
}


def _days(seconds: Array) -> Array:
    return (seconds // _DAY).astype(np.int64).astype("M8[D]")


def _usual(gaps: Array) -> float:
    """The step that these gaps are mostly multiples of: the shortest gap that is not a rarity."""
    low = np.quantile(gaps, 0.1, method="lower")
    return float(np.median(gaps[(gaps > 0.6 * low) & (gaps < 1.5 * low)]))


@dataclass(frozen=True)
class Spacing:
    """Dates are in seconds. Days and months go by the local clock, and seconds by UTC."""

    unit: str = NUMBERS
    step: float = 1.0
    weekdays: str = _EVERY_DAY  # those that have values, from Monday on
    month_end: bool = False

    @classmethod
    def find(cls, times: Array, local: Array | None, follows: Array) -> "Spacing":
        """From sorted times, of which `follows` marks those after another of the same series.

        `local` is None unless the times are dates.
        """
        gaps = np.diff(times)[follows[1:]]
        if local is None:
            return cls(NUMBERS, _usual(gaps) if len(gaps) else 1.0)
        usual = _usual(gaps) / _DAY
        if usual < 0.9 or (usual < 6 and abs(usual - round(usual)) > 0.1):
            step = usual * _DAY
            unit = next((u for u in (_HOUR, _MINUTE) if abs(step / u - 1) < 0.02), 1e-6)
            return cls(SECONDS, round(step / unit) * unit)
        days = _days(local)
        months = days.astype("M8[M]")
        day_gaps = np.diff(days).astype(np.int64)[follows[1:]]
        month_gaps = np.diff(months).astype(np.int64)[follows[1:]]
        days_left = (months + _ONE_MONTH - days).astype(np.int64)
        is_by_date = not np.ptp(days - months) or days_left.max() == 1
        is_by_count = not (day_gaps % max(day_gaps.min(), 1)).any()
        if usual > 27 and month_gaps.all() and (is_by_date or not is_by_count):
            is_last = days_left.max() <= 4 and (days_left.min() == 1 or not is_by_date)
            return cls(MONTHS, round(_usual(month_gaps)), month_end=bool(is_last))
        weekdays = np.bincount((days.astype(np.int64) + 3) % 7, minlength=7) > 0
        if round(usual) == 1 and np.ptp(days).astype(np.int64) >= 10:
            return cls(DAYS, 1, "".join(map(str, weekdays.astype(int))))
        return cls(DAYS, round(usual))

    def __str__(self) -> str:
        if self.weekdays != _EVERY_DAY:
            return f"on {self.weekdays.count('1')} days of the week"
        unit = "" if self.unit == NUMBERS else f" {self.unit}"
        return _NAMES.get((self.unit, int(self.step)), f"in steps of {self.step:g}{unit}")

    @property
    def seasons(self) -> tuple[int, ...]:
        """The usual season in steps, then any longer one; none for plain numbers."""
        if self.unit == NUMBERS:
            return ()
        cycles = {
            MONTHS: (12,),
            DAYS: (self.weekdays.count("1"),) if self.step == 1 else (364,),
            SECONDS: (_DAY, 7 * _DAY) if _DAY / self.step <= _LONGEST_SEASON else (_HOUR, _MINUTE),
        }[self.unit]
        lengths = [round(cycle / self.step, 6) for cycle in cycles]
        return tuple(int(n) for n in lengths if 1 < n <= _LONGEST_SEASON and not n % 1) or (1,)

    def positions(self, times: Array, local: Array | None) -> Array:
        """In steps, from an arbitrary start; NaN on a day that is skipped."""
        if local is None or self.unit in (NUMBERS, SECONDS):
            return np.asarray(times / self.step)
        days = _days(local)
        if self.unit == MONTHS:
            return days.astype("M8[M]").astype(np.int64) / self.step
        counts = np.busday_count("1970-01-01", days, self.weekdays)
        return np.where(np.is_busday(days, self.weekdays), counts / self.step, np.nan)

    def after(self, lasts: Array, steps: Array) -> Array:
        """The times so many steps after each of `lasts`, on their clock: (n_lasts, n_steps)."""
        lasts, ahead = lasts[:, None], steps * self.step
        if self.unit in (NUMBERS, SECONDS):
            return np.asarray(lasts + ahead)
        days, whole = _days(lasts), ahead.astype(np.int64)
        if self.unit == DAYS:
            later = np.busday_offset(days, whole, weekmask=self.weekdays)
        else:
            months = days.astype("M8[M]")
            later_months = months + whole * _ONE_MONTH
            later = (later_months + _ONE_MONTH).astype("M8[D]") - _ONE_DAY
            if not self.month_end:
                later = np.minimum(later, later_months + (days - months))
        return np.asarray(lasts + _DAY * (later - days).astype(np.int64))
