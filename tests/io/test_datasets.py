"""Partitioned folders, and JSON as Windows saves it."""

import pytest

from exports import demand, read, shops
from nightcast.errors import InputError


@pytest.mark.parametrize("pattern", ["", "/**", "/*/*/*.parquet"])
def test_the_folders_of_a_hive_table_are_its_columns(tmp_path, pattern):
    frame = shops(**{"007": 60, "a/b c": 60}).assign(month=lambda f: f.t.dt.month)
    frame.to_parquet(tmp_path / "sales", partition_cols=["shop", "month"])
    (tmp_path / "sales" / "_SUCCESS").touch()
    panel = read(f"{tmp_path}/sales{pattern}", series="shop").data
    assert (panel.series, panel.target.ravel().tolist()) == (("007", "a/b c"), frame.y.tolist())


def test_a_delta_table_is_not_read_as_its_files(tmp_path):
    (tmp_path / "_delta_log").mkdir()
    demand().to_parquet(tmp_path / "part-0.parquet")
    with pytest.raises(InputError, match="Delta table"):
        read(tmp_path)


@pytest.mark.parametrize("lines", [True, False])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_with_a_byte_order_mark(tmp_path, encoding, lines):
    text = demand().to_json(orient="records", date_format="iso", lines=lines)
    (tmp_path / "a.json").write_text(text, encoding)
    assert read(tmp_path / "a.json").data.target[0].tolist() == demand().y.tolist()
