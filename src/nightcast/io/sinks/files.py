"""A forecast as CSV, Parquet or Excel. A file is replaced whole, by a rename."""

from collections.abc import Mapping
from contextlib import ExitStack
from fnmatch import fnmatch
from pathlib import Path

from nightcast.config.job import Job
from nightcast.config.publish import FILE_TYPES
from nightcast.config.variables import expand, unset_variables
from nightcast.errors import InputError, SourceUnavailableError
from nightcast.files import print_csv, replacing
from nightcast.partitioned_frame import PartitionedFrame, write_parquet

_EXCEL_ROWS = 1_048_575


def write_files(
    name: str, job: Job, forecast: PartitionedFrame, totals: PartitionedFrame | None
) -> None:
    """Totals are a second sheet, or a second file. Neither is renamed until both are written."""
    path, totals_path = output_paths(name, job)
    try:
        with ExitStack() as stack:
            temporary = stack.enter_context(replacing(path))
            if totals_path is None:
                sheets = {"forecast": forecast} | ({} if totals is None else {"totals": totals})
                _write_workbook(sheets, temporary)
                return
            _write_table(forecast, temporary)
            if totals is not None:
                _write_table(totals, stack.enter_context(replacing(totals_path)))
    except OSError as error:
        raise SourceUnavailableError(f"{error.strerror or type(error).__name__}.") from None


def output_paths(name: str, job: Job) -> tuple[Path, Path | None]:
    """The forecast's file, and that of the totals unless it is a workbook."""
    path = _located(name, job)
    if path.suffix.lower() not in FILE_TYPES:
        raise InputError(f"`path` must end in one of {', '.join(FILE_TYPES)}.")
    totals = None if path.suffix.lower() == ".xlsx" else path.with_stem(f"{path.stem}_totals")
    for source in job.sources:
        if isinstance(source, str) and not unset_variables(source):
            pattern = _located(source, job)
            if any(own and _matches(own, pattern) for own in (path, totals)):
                raise InputError(f"The job reads {source}, which {name} would change. Move it.")
    return path, totals


def _located(name: str, job: Job) -> Path:
    return (job.folder / Path(expand(name)).expanduser()).resolve()


def _matches(path: Path, pattern: Path) -> bool:
    if "**" in pattern.parts:
        return fnmatch(str(path), str(pattern).replace("**/", "*"))
    return path == pattern or path.match(str(pattern))


def _write_table(table: PartitionedFrame, path: Path) -> None:
    if path.suffix.lower() == ".csv":
        print_csv(table, path)
    else:
        write_parquet(table, path)


def _write_workbook(sheets: Mapping[str, PartitionedFrame], path: Path) -> None:
    """Times are on the local clock, as Excel has no time zones."""
    from xlsxwriter import Workbook
    from xlsxwriter.worksheet import Worksheet

    if (most := max(map(len, sheets.values()))) > _EXCEL_ROWS:
        raise InputError(f"A sheet holds {_EXCEL_ROWS:,} rows, not {most:,}. Use Parquet or CSV.")
    options = {"constant_memory": True, "remove_timezone": True}
    options_of_dates = {"default_date_format": "yyyy-mm-dd hh:mm"}
    with path.open("wb") as file, Workbook(file, options | options_of_dates) as book:
        for title, table in sheets.items():
            sheet = book.add_worksheet(title)
            sheet.add_write_handler(str, Worksheet.write_string)  # Never a formula or a link.
            sheet.freeze_panes(1, 0)
            sheet.set_column(0, len(names := list(table.first)) - 1, 16)
            sheet.write_row(0, 0, names)
            cells = (own.astype(object).where(own.notna() & own.ne(""), None) for own in table)
            rows = (row for own in cells for row in own.itertuples(index=False))
            for number, row in enumerate(rows, start=1):
                sheet.write_row(number, 0, row)
