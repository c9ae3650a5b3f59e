"""The `data` section: where the table is and what its columns mean."""

from pydantic import Field

from nightcast.config.section import Names, Section


class Data(Section):
    source: str
    """A file, relative to the job file."""
    target: Names = Field(min_length=1)
    """The column to forecast."""
    time: Names = ()
    """The time column. Without it the job is a plain regression table."""
    series: str | None = None
    """The column that tells series apart, for many series in long form."""
    timezone: str | None = None
    """Where the demand happens, such as `America/New_York`. Calendar features are local to it."""
    country: str | None = None
    """Whose public holidays apply, such as `US` or `DE-BY`."""
    known: Names = ()
    """Columns known for the horizon when the forecast is made; a table's features."""
    observed: Names = ()
    """Columns known only afterwards, used through lags."""
    categorical: Names = ()
    """Numeric columns that are codes."""
    parts: Names = ()
    """Observed columns that sum to the target, for entries with `parts: true`."""
