"""How a job names the calendars whose periods differ in length."""

import re

WEEKDAYS = ("MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN")
MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
WEEKS_IN_PERIODS = {
    "445": (4, 4, 5) * 4,
    "454": (4, 5, 4) * 4,
    "544": (5, 4, 4) * 4,
    "13x4": (4,) * 13,
    "4x13": (13,) * 4,
}

YEAR_END = re.compile(rf"(?:({'|'.join(WEEKDAYS)})-(nearest|last)-)?({'|'.join(MONTHS)})")
"""A month, or a weekday by the end of a month: `JUN`, `SAT-nearest-JAN`, `SUN-last-DEC`."""
SEMI_MONTHLY = re.compile(r"SM[SE](-([2-9]|1\d|2[0-7]))?")
FISCAL = re.compile(
    rf"(?P<weeks>{'|'.join(WEEKS_IN_PERIODS)})"
    rf"-(?P<year_end>(?=\w{{3}}-[nl]){YEAR_END.pattern}|(19|20)\d\d-\d\d-\d\d)"
    r"(?:-P(?P<long>[1-9]|1[0-3]))?(?P<start>-start)?"
)
"""The weeks in each period; the year's end, or one such date if every year has 52 weeks; the
period that takes a 53rd week, if not the last; and whether rows are dated by their first day."""
