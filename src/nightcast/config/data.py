"""The `data` section: where the table is and what its columns mean."""

import codecs
import re
import zoneinfo
from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, PositiveInt, Tag, field_validator, model_validator

from nightcast.config.calendars import FISCAL, SEMI_MONTHLY, YEAR_END
from nightcast.config.feeds import Duration, Exclusion
from nightcast.config.section import Names, Section

Aggregate = Literal["sum", "mean", "count", "min", "max", "last"]

_FREQUENCY = re.compile(r"([1-9]\d{0,3})?(s|min|h|D|W|[MQY][SE])")
_SPELLINGS = {"H": "h", "d": "D", "M": "MS", "Q": "QS", "Y": "YS"}


class Query(Section):
    sql: str
    """The query. Its transaction is never committed."""
    url: str
    """A SQLAlchemy URL. Write it as `${DATABASE_URL}` to keep the password out of the job."""


class Sample(Section):
    rows: PositiveInt
    """How many rows to keep."""
    seed: int = Field(0, ge=0, lt=2**32)
    """The `random_state` of pandas' `sample`."""


Source = Annotated[
    Annotated[str, Tag("file")] | Annotated[Query, Tag("query")],
    Discriminator(lambda value: "query" if isinstance(value, dict | Query) else "file"),
]


class _ReadSection(Section):
    """Checks the keys that say how a source is written."""

    @field_validator("timezone", check_fields=False)
    @classmethod
    def _is_zone(cls, name: str | None) -> str | None:
        try:
            return name and zoneinfo.ZoneInfo(name).key
        except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone like 'America/New_York'") from None

    @field_validator("frequency", check_fields=False)
    @classmethod
    def _is_frequency(cls, text: str | None) -> str | None:
        text = text and re.sub(r"\D+", lambda unit: _SPELLINGS.get(unit[0], unit[0]), text)
        if text is not None and not any(
            p.fullmatch(text) for p in (_FREQUENCY, SEMI_MONTHLY, FISCAL)
        ):
            raise ValueError(
                f"{text!r} is not a frequency like 15min, h, D, W, SMS, MS, ME, QS, YS or "
                "445-SAT-nearest-JAN"
            )
        for day in re.findall(r"\d{4}-\d\d-\d\d", text or ""):
            date.fromisoformat(day)
        return text

    @field_validator("encoding", check_fields=False)
    @classmethod
    def _is_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except LookupError:
            raise ValueError(f"{name!r} is not a text encoding like 'cp1250'") from None
        return name and codecs.lookup(name).name


class Join(_ReadSection):
    source: Source | None = None
    """A source of any kind that `data.source` may be. From Python, also a data frame."""
    time: Names = ()
    """Its time column, or the parts. Default: the job's, if it has them."""
    series: Names | None = None
    """The series or static columns to match on. Default: the job's series columns that it has."""
    issued: Names = ()
    """The column, or parts, of the time from which each row was available. Each forecast then
    uses the latest issue that it could have had."""
    columns: dict[str, str] = Field(default_factory=dict)
    """Its own names for the job's columns, such as `{temp: t2m, store: shop_id}`."""
    frequency: str | None = None
    """Its step. A row holds for every step of the job within its own. Default: inferred."""
    aggregate: Literal["mean", "sum", "min", "max", "last"] = "mean"
    """How its numbers combine within a step of the job. Categories take their last value."""
    timezone: str | None = None
    """The zone of its times that have no offset, such as `UTC`. Default: the job's."""
    date_format: str | None = None
    """As `data.date_format`, for this source."""
    member: str | None = None
    """As `data.member`."""
    sheet: str | None = None
    """As `data.sheet`."""
    encoding: str | None = None
    """As `data.encoding`."""
    delimiter: str | None = Field(None, pattern=r"^[\t -~]$")
    """As `data.delimiter`."""
    decimal: Literal[".", ","] | None = None
    """As `data.decimal`."""


class Data(_ReadSection):
    source: Source | None = None
    """A file or glob relative to the job file, an HTTP(S) URL, or `{sql: ..., url: ...}`. Not
    needed when Python passes a data frame."""
    target: Names = Field(min_length=1)
    """The column to forecast. A list makes each column a series."""
    time: Names = ()
    """The time column, or its parts: `[date, hour]`, `[year, month, day]`. Without it the job is a
    plain regression table."""
    series: Names = ()
    """The column, or columns, that tell series apart, for many series in long form."""
    timezone: str | None = None
    """Where the demand happens, such as `America/New_York`. Calendar features are local to it."""
    country: str | None = None
    """Whose public holidays apply, such as `US` or `DE-BY`."""
    known: Names = ()
    """Columns known for the horizon when the forecast is made; a table's features."""
    direction: dict[str, Literal["up", "down"]] = Field(default_factory=dict)
    """Which way the target goes when a known column rises, such as `{price: down, promo: up}`. No
    forecast, mean or quantile of any model goes the other way."""
    static: Names = ()
    """Columns with one value per series, such as a brand. They are features, and groups for
    `forecast.totals`. The `series` columns count as static too."""
    like: dict[str, str] = Field(default_factory=dict)
    """New series, each with the series that it resembles, such as `{"12/99": "12/1"}`."""
    observed: Names = ()
    """Columns known only afterwards, used through lags."""
    categorical: Names = ()
    """Columns whose values are codes, though they may look like numbers."""
    parts: Names = ()
    """Observed columns that sum to the target, for entries with `parts: true`."""
    allow_leaks: Names = ()
    """Known columns to accept although they give away the target."""
    future: Source | None = None
    """A second source with the known columns for the horizon, joined by series and time."""
    join: tuple[Join, ...] = ()
    """More sources of the job's columns, matched on time, on series keys or on both."""
    delay: Duration | None = None
    """How long after a step ends its actual arrives, such as `2D` or `6h`."""
    exclude: tuple[Exclusion, ...] = ()
    """Periods and flagged rows that are not true demand: neither learned from nor scored."""

    kind: Literal["amount", "level"] = "amount"
    """`level` for prices, shares and temperatures, whose totals are means and not sums."""
    bounds: tuple[float | None, float | None] = (None, None)
    """The least and the most that a forecast may be, such as `[0, 100]`; `null` for no limit."""
    frequency: str | None = None
    """The step: `15min`, `h`, `D`, `W`, `MS` or `ME` (month start or end), `QS`, `QE`, `YS`, `YE`;
    twice a month, `SMS` or `SME`; or fiscal periods, such as `454-SAT-nearest-JAN`. Default:
    inferred."""
    aggregate: Aggregate | None = None
    """How rows in the same step combine. With `count`, `target` only names the result."""
    absent: Literal["missing", "zero"] | None = None
    """What a step without a row means. Default: `zero` where event rows are counted or summed,
    else `missing`."""
    ends: Literal["shared", "own"] | None = None
    """`shared`: a series that stopped early has ended. `own`: each series is forecast from its own
    last actual. Default: inferred."""
    date_format: str | None = None
    """A `strptime` format such as `%d/%m/%Y`, or `excel`, `unix` or `unix_ms`. ISO 8601 is always
    read. Default: inferred."""
    year_end: str | None = Field(None, pattern=f"^{YEAR_END.pattern}$")
    """When the year of labels like `FY2024-P01` or `202401` ends: a month, `JUN`, or a weekday by
    its end, `SAT-nearest-JAN` or `SUN-last-DEC`. Default: December, with ISO weeks."""
    first_hour: Literal[0, 1] | None = None
    """Whether an hour column counts 0–23 or 1–24. Default: inferred."""

    unpivot: bool = False
    """The dates are column headers. `target` names the values, and `time` the dates (default:
    `time`)."""
    sha256: str | None = Field(None, pattern=r"^[0-9a-fA-F]{64}$")
    """The checksum of the file, or of its `member`. A URL with one is downloaded only once."""
    timeout: float = Field(600, gt=0, le=86_400)
    """Seconds that reading a URL or a query may take in all."""
    member: str | None = None
    """The file to read inside a zip archive. Default: its only file."""
    sheet: str | None = None
    """The sheet of a workbook. Default: all visible sheets with the same header, stacked."""
    encoding: str | None = None
    """The text encoding, such as `cp1250`. Default: inferred."""
    delimiter: str | None = Field(None, pattern=r"^[\t -~]$")
    """The character between cells. Default: inferred."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, which settles numbers like `1.234`. Default: inferred."""
    drop_copies: bool = False
    """Tables: keep identical rows once. Timed data always does."""
    sample: Sample | None = None
    """Use a random sample of the rows, in the order of the source."""

    @model_validator(mode="before")
    @classmethod
    def _name_the_headers(cls, keys: Any) -> Any:
        is_unnamed = isinstance(keys, dict) and keys.get("unpivot") is True and not keys.get("time")
        return keys | {"time": "time"} if is_unnamed else keys

    @model_validator(mode="after")
    def _roles_agree(self) -> Self:
        for name in self.target:
            if name in (*self.inputs, *self.identifiers):
                raise ValueError(f"{name!r} is the target, so it can have no other role")
        low, high = self.bounds
        if low is not None and high is not None and low >= high:
            raise ValueError("`bounds` is the least and then the most, such as [0, 100]")
        for name in self.known:
            if name in (*self.observed, *self.parts):
                raise ValueError(f"{name!r} is listed as both known and observed; choose one")
        for name in self.direction:
            if name not in self.known or name in self.categorical:
                raise ValueError(
                    f"{name!r} has a `direction`, so it must be a `known` column of numbers"
                )
        for name in set(self.static).intersection([*self.inputs, *self.time, *self.target]):
            raise ValueError(f"{name!r} is static, so it can have no other role")
        for key in (
            "series",
            "static",
            "like",
            "future",
            "frequency",
            "aggregate",
            "absent",
            "ends",
        ):
            if getattr(self, key) and not self.time:
                raise ValueError(f"`{key}` needs a `time` column")
        if self.direction and not self.time:
            raise ValueError("`direction` needs a `time` column")
        if len(self.target) > 1 and (not self.time or self.aggregate == "count"):
            raise ValueError("several targets need a `time` column, and cannot be a count")
        if self.unpivot and len(self.measured) != 1:
            raise ValueError("with `unpivot`, `target` is one name for the values, and not a count")
        return self

    @model_validator(mode="after")
    def _feeds_have_a_time(self) -> Self:
        if not self.time and (self.delay or self.exclude or any(j.time for j in self.join)):
            raise ValueError("`delay`, `exclude` and a join on time need a `time` column")
        for name in set(self.flags).intersection([*self.target, *self.identifiers, *self.static]):
            raise ValueError(f"{name!r} has another role, so it cannot be a flag of `exclude`")
        return self

    @property
    def flags(self) -> tuple[str, ...]:
        """The columns that mark rows to exclude."""
        return tuple(dict.fromkeys(entry.where for entry in self.exclude if entry.where))

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that models may use, each once."""
        return tuple(dict.fromkeys([*self.known, *self.observed, *self.parts]))

    @property
    def identifiers(self) -> tuple[str, ...]:
        """The columns that say which step of which series a row belongs to."""
        return (*self.time, *self.series)

    @property
    def measured(self) -> tuple[str, ...]:
        """The target columns that the source must have: none when its rows are counted."""
        return () if self.aggregate == "count" else self.target
