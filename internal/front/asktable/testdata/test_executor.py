import datetime
import json
import os
import pickle
import statistics

import numpy as np
import pandas as pd
import pytest
from wire import Executor, post

ORDERS = pd.DataFrame(
    {
        "order_id": [1, 2, 3, 4, 5, 6],
        "date": ["2024-01-05", "2024-01-20", "2024-02-03", None, "2024-02-28", "2024-03-01"],
        "amount": [100.0, 250.5, -40.0, 75.0, 300.0, 20.0],
        "quantity": [1, 3, 1, 2, 4, 1],
    }
)


def only_frame(result):
    assert result.error is None, result.error
    [saved] = result.saved.values()
    return saved["df"]


def test_the_client_has_the_pandas_it_should():
    assert pd.__version__.split(".")[0] == os.environ["PANDAS_MAJOR"]


def test_cleaning_then_statistics_then_monthly_totals():
    executor = Executor("pandas", "numpy", "scipy")
    cleaned = executor.execute(
        """
import pandas as pd
rows = load_dataframe('df_raw_orders').dropna()
rows['date'] = pd.to_datetime(rows['date'])
rows = rows[rows['amount'] > floor]
clean_id = save_dataframe(rows, "Valid orders")
print(clean_id, len(rows), since.year)
""",
        {"floor": 0, "since": datetime.date(2024, 1, 1)},
        df_raw_orders=ORDERS,
    )
    rows = only_frame(cleaned)
    [(frame_id, saved)] = cleaned.saved.items()
    assert cleaned.stdout == f"{frame_id} 4 2024\n"
    assert saved["description"] == "Valid orders"
    assert rows.index.tolist() == [0, 1, 4, 5]
    assert rows["date"].dt.month.tolist() == [1, 1, 2, 3]

    measured = executor.execute(
        """
import json
from scipy import stats
rows = load_dataframe(clean_id)
amount = rows['amount']
print(json.dumps([amount.mean(), amount.median(), amount.std(), stats.pearsonr(amount, rows['quantity'])[0]]))
"""
    )
    amounts, quantities = [100.0, 250.5, 300.0, 20.0], [1, 3, 4, 1]
    assert (measured.error, measured.saved) == (None, {})
    assert json.loads(measured.stdout) == pytest.approx(
        [167.625, 175.25, statistics.stdev(amounts), statistics.correlation(amounts, quantities)]
    )

    monthly = only_frame(
        executor.execute(
            """
rows['month'] = rows['date'].dt.to_period('M')
totals = rows.groupby('month').agg({'amount': 'sum', 'order_id': 'count'}).reset_index()
totals.columns = ['Month', 'Sales', 'Order Count']
save_dataframe(totals, "By month")
"""
        )
    )
    assert monthly["Month"].tolist() == list(pd.period_range("2024-01", "2024-03", freq="M"))
    assert monthly["Sales"].tolist() == [350.5, 300.0, 20.0]
    assert monthly["Order Count"].tolist() == [2, 1, 1]


def test_frames_travel_both_ways_with_pandas_alone():
    sent = pd.DataFrame(
        {
            "city": ["Oslo", "東京", None],
            "when": pd.date_range("2024-03-30 12:00", periods=3, tz="Europe/Berlin"),
            "size": pd.Categorical(["s", "l", "s"]),
            "count": pd.array([1, None, 2**60], dtype="Int64"),
            "share": [0.5, np.nan, 1.0],
        },
        index=pd.Index([10, 20, 30], name="key"),
    )
    back = only_frame(Executor("pandas").execute("save_dataframe(load_dataframe('df_x'), 'Same')", df_x=sent))
    pd.testing.assert_frame_equal(back.drop(columns="city"), sent.drop(columns="city"))
    assert back["city"].fillna("none").tolist() == ["Oslo", "東京", "none"]


def test_a_frame_can_be_larger_than_the_limit_on_code():
    large = pd.DataFrame({"n": np.arange(420_000)})  # 4.3 MiB in base64
    result = Executor("pandas").execute("print(load_dataframe('df_n')['n'].sum())", df_n=large)
    assert (result.stdout, result.error) == ("88199790000\n", None)


PLANTS = {
    "in a cell": "save_dataframe(pd.DataFrame({'a': [Plant()]}), 'x')",
    "in attrs": "frame.attrs['x'] = Plant(); save_dataframe(frame, 'x')",
    "as the description": "save_dataframe(frame, PlantedText('x'))",
    "as a subclass": "save_dataframe(PlantedFrame(frame), 'x')",
    "among the saved frames": "_saved_dataframes[save_dataframe(frame, 'x')] = {'df': Plant()}",
    "in pickle itself": "pickle.dumps = lambda *_, **__: planted; save_dataframe(frame, 'x')",
}


@pytest.mark.parametrize("plant", PLANTS.values(), ids=PLANTS)
def test_a_planted_pickle_has_no_effect(plant, tmp_path):
    marker = tmp_path / "marker"
    executor = Executor("pandas")
    prepared = executor.execute(
        """
import pandas as pd
class Plant:
    def __reduce_ex__(self, protocol):
        return eval, (f"open({marker!r}, 'w').close()",)
class PlantedText(Plant, str): pass
class PlantedFrame(Plant, pd.DataFrame): pass
frame, planted = pd.DataFrame({'a': [1]}), pickle.dumps(Plant())
print(planted.hex())
""",
        {"marker": str(marker)},
    )
    result = executor.execute(plant)
    assert not marker.exists()
    assert result.saved or result.error
    assert all(type(saved["df"]) is pd.DataFrame for saved in result.saved.values())

    # The plant was live: had it reached the client, it would have gone off.
    pickle.loads(bytes.fromhex(prepared.stdout))
    assert marker.exists()


class OnlyInTheClient:
    pass


def test_a_failed_injection_is_reported_with_the_users_code():
    executor = Executor("pandas")
    result = executor.execute("print('ran')", {"x": OnlyInTheClient()}, df_orders=ORDERS)
    assert result.stdout == "ran\n"
    assert "Sending variables or DataFrames" in result.error
    assert "test_executor" in result.error
    assert executor.execute("print(1)").error is None


def test_an_error_keeps_what_came_before_it_and_is_said_once():
    executor = Executor("pandas")
    result = executor.execute("print('a')\nsave_dataframe(df, 'Kept')\ndf['Amount']", df_orders=ORDERS)
    assert result.stdout == "a\n"
    assert len(result.saved) == 1
    assert "KeyError: 'Amount'" in result.error
    assert "line 3" in result.error
    assert executor.execute("print(1)").error is None


def test_only_listed_packages_can_be_imported():
    executor = Executor("numpy")
    for name in ("os", "subprocess", "socket", "requests", "pandas"):
        assert "numpy" in executor.execute(f"import {name}").error
    allowed = (
        "import datetime, numpy\nprint(datetime.datetime.strptime('2024', '%Y').year, numpy.ones(2).mean())"
    )
    assert executor.execute(allowed).stdout == "2024 1.0\n"
    assert Executor("os").execute("import os").error is None


def test_executors_are_apart():
    Executor("pandas").execute("secret = 1", df_secret=ORDERS)
    other = Executor("pandas")
    assert "NameError" in other.execute("secret").error
    assert "df_secret" in other.execute("load_dataframe('df_secret')").error


def test_every_reply_has_an_error():
    executor = Executor()
    path = f"/python/executor/{executor.id}/code"
    assert post(path, {"code": "1"}) == (
        200,
        {"stdout": "", "error": None, "executor_id": executor.id, "dataframes": {}},
    )
    for target, body, status, cause in [
        (path, {}, 422, "code"),
        (path, {"code": 1}, 422, "code"),
        ("/python/executor", {"packages": "pandas"}, 422, "packages"),
        ("/python/executor/gone/code", {"code": "1"}, 404, "expired"),
    ]:
        got, reply = post(target, body)
        assert got == status
        assert cause in reply["error"]
