import os
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import glovebox
from glovebox import _arrow

SALES = Path(__file__).with_name("sales.csv")


def stored(box):
    return [frame.id for frame in box.frames()]


def test_the_client_has_the_pandas_it_should():
    assert pd.__version__.split(".")[0] == os.environ["PANDAS_MAJOR"]


def test_types_survive_a_sandbox(box):
    sent = pd.DataFrame(
        {
            "city": ["Oslo", "東京", "Lima"],
            "when": pd.date_range("2024-03-30 12:00", periods=3, tz="Europe/Berlin"),
            "month": pd.period_range("2024-01", periods=3, freq="M"),
            "band": pd.interval_range(0, 3),
            "size": pd.Categorical(["s", "l", "s"], categories=["s", "l"], ordered=True),
            "count": pd.array([1, None, 2**60 + 1], dtype="Int64"),
            "price": [Decimal("0.10"), Decimal("0.20"), None],
        },
        index=pd.Index([10, 20, 30], name="key"),
    )
    run = box.run("save_dataframe(load_dataframe('df_x', exact=True), 'Same')", frames={"df_x": sent}).check()
    assert (run.frames[0].description, run.frames[0].rows) == ("Same", 3)
    pd.testing.assert_frame_equal(run.frames[0].to_pandas(), sent)
    assert stored(box) == [run.result]


def test_a_pivot_and_bins_survive(box):
    rows = pd.DataFrame({"region": ["N", "S", "N"], "year": [2023, 2023, 2024], "n": [1.0, 2.0, 3.0]})
    pivot = rows.pivot(index="region", columns="year", values="n")
    run = box.run("save_dataframe(load_dataframe('p'), '')", frames={"p": pivot}).check()
    pd.testing.assert_frame_equal(box.dataframe(run.result), pivot)

    bins = pd.cut(rows["n"], [0, 2, 4])
    run = box.run("b = load_dataframe('b'); save_dataframe(b, ''); b.n[2].right", frames={"b": bins}).check()
    assert run.result == 4
    assert run.frames[0].to_pandas()["n"].astype(str).tolist() == ["(0, 2]", "(0, 2]", "(2, 4]"]


def test_a_session_is_sent_a_frame_once(box):
    with box.session() as session:
        session.run("pass", frames={"df_n": pd.DataFrame({"n": np.arange(300_000)})}).check()
        assert session.run("load_dataframe('df_n').n.sum()").result == 44_999_850_000
    assert stored(box) == []


def test_numeric_columns_are_not_copied():
    numbers = np.arange(100_000)
    pieces = _arrow.encode(pd.DataFrame({"n": numbers}, copy=False))
    assert any(np.shares_memory(np.frombuffer(piece, np.uint8), numbers) for piece in pieces)


def test_an_upload_lasts_until_it_is_deleted(box, tmp_path):
    frame = box.upload(pa.table({"n": [1, 2]}), "Two rows")
    assert (frame.description, frame.columns) == ("Two rows", [glovebox.Column("n", "integer")])
    assert box.run("len(load_dataframe('x'))", frames={"x": frame}).result == 2
    assert frame.records() == frame.to_arrow().to_pylist() == [{"n": 1}, {"n": 2}]
    frame.save(tmp_path / "n.csv")
    assert (tmp_path / "n.csv").read_text(encoding="utf-8-sig").split() == ["n", "1", "2"]
    frame.delete()
    with pytest.raises(glovebox.APIError, match="404"):
        frame.records()


def test_files_become_frames(box, tmp_path):
    sales = box.upload_file(SALES)[0].to_pandas()
    assert sales["day"].dt.month.tolist() == [1, 1, 2]
    assert sales["customer"].tolist() == [9007199254740993, pd.NA, 7]

    vague = tmp_path / "vague.csv"
    vague.write_text("day,n\n03/04/2024,1\n05/06/2024,2\n")
    with pytest.raises(glovebox.APIError) as asked:
        box.upload_file(vague)
    choice = asked.value.choices[0]
    assert choice == glovebox.Choice("dayfirst", "true", "3 April 2024")
    assert (
        box.upload_file(vague, **{choice.option: choice.value})[0].records(offset=1)[0]["day"] == "2024-06-05"
    )
    with pytest.warns(glovebox.FileWarning, match="day first"):
        assert "day first" in box.upload_file(vague, locale="en-GB")[0].notes[0]


def test_years_in_an_index_are_kept(box):
    sales = pd.DataFrame({"n": [5, 3]})
    assert box.upload(sales.sort_values("n")).records() == [{"n": 3}, {"n": 5}]
    assert box.upload(sales.set_axis([2021, 2022])).records()[0] == {"index": 2021, "n": 5}


def test_what_cannot_be_sent_is_named(box):
    with pytest.raises(TypeError, match="column code"):
        box.upload(pd.DataFrame({"code": [1, "a"]}))
    with pytest.raises(TypeError, match="not list"):
        box.run("1", frames={"x": [1]})
    with pytest.raises(TypeError, match="frames="):
        box.run("1", variables={"x": pd.DataFrame()})
    with pytest.raises(glovebox.APIError, match=r"limits\.upload"):
        box.upload(pd.DataFrame({"n": np.zeros(3_000_000)}))
    assert box.run("1").result == 1


def test_an_array_of_dates_travels_as_its_items_do(box):
    days = pd.Series(["2024-03-01", None], dtype="datetime64[ns]").to_numpy()
    variables = {"whole": days.reshape(1, 2), "items": [list(days)]}
    whole, items = box.run("[whole, items]", variables=variables).result
    assert whole == items
    assert whole[0][0].startswith("2024-03-01")
