"""Numbers in messages and on the report."""

import math

MISSING = "–"


def number(value: float | None, like: float | None = None, digits: int = 3) -> str:
    """That many significant digits, and every whole one. `like` lends its decimals to a column.

    >>> number(1234.5), number(-0.01234), number(2, like=31.4)
    ('1,234', '−0.0123', '2.0')
    """
    if value is None or not math.isfinite(value):
        return MISSING
    size = abs(value if like is None else like)
    if size and not 1e-6 < size < 1e15:
        return f"{value:.2e}".replace("-", "−")
    whole = like is None and value == round(value)
    decimals = max(0, digits - 1 - math.floor(math.log10(size))) if size and not whole else 0
    return f"{value:z,.{decimals}f}".replace("-", "−")
