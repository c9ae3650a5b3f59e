"""One look for every chart. The colours are Okabe and Ito's colour-blind-safe set."""

ACTUAL = "#2b3440"
FORECAST = "#0072b2"
INTERVAL = "rgba(0, 114, 178, 0.16)"
FAINT = "rgba(0, 114, 178, 0.45)"
NAIVE = "#98a2ae"
ACCENT = "#d55e00"
PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#2b3440", "#f0e442")
DENSITY = [[0, "#e3eef6"], [0.5, "#56b4e9"], [1, "#003f63"]]
DIVERGING = [[0, "#e69f00"], [0.5, "#ffffff"], [1, "#3d95cb"]]

_AXIS = {
    "automargin": True,
    "gridcolor": "#edf0f3",
    "linecolor": "#c9d0d8",
    "zerolinecolor": "#c9d0d8",
    "title": {"standoff": 10, "font": {"size": 12}},
    "separatethousands": True,
    "ticks": "",
    "ticklabelstandoff": 4,
}
TEMPLATE = {
    "layout": {
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#56616e"},
        "colorway": PALETTE,
        "margin": {"l": 8, "r": 12, "t": 12, "b": 8},
        "paper_bgcolor": "#ffffff",
        "plot_bgcolor": "#ffffff",
        "hoverlabel": {"namelength": -1, "bgcolor": "#ffffff", "bordercolor": "#c9d0d8"}
        | {"font": {"color": ACTUAL}},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"}
        | {"traceorder": "normal"},
        "xaxis": _AXIS | {"showgrid": False, "showline": True, "zeroline": False},
        "yaxis": _AXIS,
    }
}


def colour(number: int) -> str:
    return PALETTE[number % len(PALETTE)]
