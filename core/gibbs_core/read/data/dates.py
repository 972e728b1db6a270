"""Dates, with or without a time of day, in the ways that people and spreadsheets write them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

import numpy as np

DAY = 86_400
_MONTHS = "january february march april may june july august september october november december"
_MONTH = {name[:k]: number for number, name in enumerate(_MONTHS.split(), 1) for k in (3, 4, 9)}
_MOMENT = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?[-/. 年] ?(\d\d?|[a-z]{3,9})(?:st|nd|rd|th)?[-/., 月] ?(\d{1,4})日?"
    r"(?:(?:t|,? )(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)? ?(?:z|utc|gmt|([-+])(\d\d):?(\d\d))?)?",
    re.I | re.A,
)
_ORDERS = ((0, 1, 2), (2, 1, 0), (2, 0, 1))  # where the year, the month and the day stand


def readings(cells: Sequence[str]) -> list[np.ndarray]:
    """Each way to read all the cells as dates, in seconds since the year 1. 1/2/2020 can be read in two."""
    matches = []
    for cell in cells:
        if not (match := _MOMENT.fullmatch(cell)):
            return []
        matches.append(match.groups())
    found: list[np.ndarray] = []
    for order in _ORDERS:
        with suppress(ValueError, KeyError):
            days = {parts: _day(*(parts[k] for k in order)) for parts in {match[:3] for match in matches}}
            moments = np.array([DAY * days[match[:3]] + (_time(*match[3:]) if match[3] else 0.0) for match in matches])
            short_years = any(len(parts[order[0]]) == 2 for parts in days)
            # 15-Jan-20 never has its year first.
            if short_years and order[0] == 0 and not all(parts[1].isdigit() for parts in days):
                continue
            if not any(np.array_equal(moments, other) for other in found):
                found.append(moments)
                if short_years and np.ptp(moments) > 50 * 365 * DAY:
                    found.append(moments + 36525 * DAY)  # the century is in doubt
    return found


def _day(year: str, month: str, day: str) -> int:
    if len(year) not in (2, 4) or len(day) > 2:
        raise ValueError
    century = 0 if len(year) == 4 else 1900 if int(year) > 68 else 2000
    return date(century + int(year), int(month) if month.isdigit() else _MONTH[month.lower()], int(day)).toordinal()


def _time(hour: str, minute: str, second: str, half: str, sign: str, zone_hours: str, zone_minutes: str) -> float:
    hours = int(hour) % 12 + (12 if half.lower() == "pm" else 0) if half else int(hour)
    offset = int(f"{sign}1") * (60 * int(zone_hours) + int(zone_minutes)) if sign else 0
    return 60 * (60 * hours + int(minute) - offset) + float(second or 0)
