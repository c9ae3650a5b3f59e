"""The charts' colours, from Okabe and Ito's colour-blind-safe set."""

ACTUAL = "#2b3440"
FORECAST = "#0072b2"
FAINT = "#0072b273"
NAIVE = "#98a2ae"
ACCENT = "#d55e00"
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#2b3440", "#f0e442")


def colour(number: int) -> str:
    return PALETTE[number % len(PALETTE)]
