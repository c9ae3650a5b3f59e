"""The `publish` section: where forecasts go besides the workspace."""

from pathlib import PurePath
from typing import Self

from pydantic import Field, model_validator

from nightcast.config.section import Section
from nightcast.config.variables import has_variables

FILE_TYPES = (".csv", ".parquet", ".xlsx")


class Destination(Section):
    url: str | None = None
    """A SQLAlchemy URL. Write it as `${DATABASE_URL}` to keep the password out of the job."""
    table: str = Field("forecasts", min_length=1)
    """The table at `url`, or `schema.table`. Totals go to `<table>_totals`."""
    path: str | None = None
    """A `.csv`, `.parquet` or `.xlsx` file, relative to the job file, in place of `url`."""

    @model_validator(mode="after")
    def _is_table_or_file(self) -> Self:
        if bool(self.url) == bool(self.path) or (self.path and "table" in self.model_fields_set):
            raise ValueError("a destination has either a `url` and a `table`, or a `path`")
        if self.path and "://" in self.path:
            raise ValueError("`path` is a file on this machine; for a database, write `url`")
        suffix = PurePath(self.path or "").suffix
        is_variable = has_variables(suffix or self.path)
        if self.path and suffix.lower() not in FILE_TYPES and not is_variable:
            raise ValueError(f"`path` must end in one of {', '.join(FILE_TYPES)}")
        return self
