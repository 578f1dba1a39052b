"""A time zone as a table of UTC offsets, which a model and its exports apply with no database."""

import datetime
import functools
import zoneinfo
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from numba_dnm._util.types import Array

# Pairs of a time and the UTC offset from that time on, in seconds. Earlier times get the first.
type Transitions = tuple[tuple[int, int], ...]

WEEK_SECONDS = 7 * 86_400
YEAR_SECONDS = 31_557_600
MIN_TIME, MAX_TIME = -2_208_988_800, 4_102_444_800  # the years 1900 and 2100
UTC_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


@dataclass(frozen=True)
class _HashableZone:
    """A cache key for `zone`, since dateutil's zones are not hashable."""

    representation: str
    zone: datetime.tzinfo = field(compare=False)


def look_up_offsets(seconds: Array, starts: Array, offsets: Array) -> Array:
    """Return the UTC offset at each time, given the two columns of a `Transitions`."""
    return np.asarray(offsets[np.searchsorted(starts[1:], seconds, "right")])


def get_zone_name(zone: datetime.tzinfo) -> str:
    return str(getattr(zone, "key", None) or zone)


def compute_transitions(zone: datetime.tzinfo, first_time: float) -> Transitions:
    """Tabulate `zone` up to 2100, from 1970 or from the decade of an earlier `first_time`."""
    if zone.utcoffset(None) is not None:  # a fixed offset
        return ()
    decade_seconds = 10 * YEAR_SECONDS
    start = min(0, max(MIN_TIME, int(first_time // decade_seconds) * decade_seconds))
    transitions = _scan_zone(_HashableZone(repr(zone), zone), start, MAX_TIME)
    return transitions if len(transitions) > 1 else ()


@functools.lru_cache(32)
def _scan_zone(key: _HashableZone, start: int, stop: int) -> Transitions:
    transitions = [(start, _get_offset(key.zone, start))]
    for end in range(start + WEEK_SECONDS, stop, WEEK_SECONDS):
        while _get_offset(key.zone, end) != (offset := transitions[-1][1]):
            low, high = max(end - WEEK_SECONDS, transitions[-1][0]), end
            while high - low > 1:
                middle = (low + high) // 2
                is_unchanged = _get_offset(key.zone, middle) == offset
                low, high = (middle, high) if is_unchanged else (low, middle)
            transitions.append((high, _get_offset(key.zone, high)))
    return tuple(transitions)


def _get_offset(zone: datetime.tzinfo, seconds: float) -> int:
    offset = (UTC_EPOCH + datetime.timedelta(seconds=seconds)).astimezone(zone).utcoffset()
    return round(offset.total_seconds()) if offset else 0


def infer_zone(seconds: Array, offsets: Array) -> datetime.tzinfo | None:
    """Find an IANA zone that has these UTC offsets at these times, if there is one.

    Of several, return one with the rules that most of them share in the following three years.
    """
    order = np.argsort(seconds)
    seconds, offsets = seconds[order], offsets[order]
    if seconds[0] < MIN_TIME or seconds[-1] >= MAX_TIME:
        return None
    changes = np.flatnonzero(np.diff(offsets))[:100]
    spread_rows = np.linspace(0, len(seconds) - 1, 100).astype(int)
    rows = np.unique(np.concatenate([changes, changes + 1, spread_rows]))
    samples = list(zip(seconds[rows].tolist(), offsets[rows].tolist(), strict=True))
    later_span = int(seconds[-1]), int(seconds[-1]) + 3 * YEAR_SECONDS
    zones_by_rules = defaultdict(list)
    for zone in _load_zones():
        if all(_get_offset(zone, time) == offset for time, offset in samples):
            zones_by_rules[_scan_zone(_HashableZone(zone.key, zone), *later_span)].append(zone)
    for zones in sorted(zones_by_rules.values(), key=len, reverse=True):
        for zone in zones:
            table = np.array(compute_transitions(zone, seconds[0])).T
            if table.size and (look_up_offsets(seconds, *table) == offsets).all():
                return zone
    return None


@functools.cache
def _load_zones() -> list[zoneinfo.ZoneInfo]:
    """Short names come first, since they are the generic ones, such as CET."""
    names = zoneinfo.available_timezones() - {"localtime"}
    return [zoneinfo.ZoneInfo(name) for name in sorted(names, key=lambda name: (len(name), name))]
