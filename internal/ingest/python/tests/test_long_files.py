"""A long file is converted by what its first rows suggest. The last row must still have its say."""

import pytest
from rig import upload

ROWS = 6000


@pytest.mark.parametrize(
    "usual, last, first_value, last_value",
    [
        ("12", "13", 12, 13),
        ("12", "NA", 12, None),
        ("12", "0.5", 12.0, 0.5),
        ("12", "007", "12", "007"),
        ("12", "-007", "12", "-007"),
        ("12", "0x1F", "12", "0x1F"),
        ("12", "+4915112345678", "12", "+4915112345678"),
        ("12", "9" * 20, "12", "9" * 20),
        ("1.5", "9007199254740993", "1.5", "9007199254740993"),
        ("1.5", "1e-05", 1.5, 0.00001),
        ("1.250", '"1.250,5"', 1250.0, 1250.5),
        ("5%", "7", "5%", "7"),
        ("true", "1", "true", "1"),
        ("word", "N/A", "word", None),
        ("", "5", None, 5),
        ("2024-03-14", "2024-03-14 10:30", "2024-03-14T00:00:00", "2024-03-14T10:30:00"),
        ("2024-03-14", "2023-02-29", "2024-03-14", "2023-02-29"),
        (
            "2024-01-14T10:00:00Z",
            "2024-07-14T10:00:00+01:00",
            "2024-01-14T10:00:00+00:00",
            "2024-07-14T10:00:00+01:00",
        ),
        ("01/02/2024", "13/02/2024", "2024-02-01", "2024-02-13"),
        ("01/02/2024", "02/13/2024", "2024-01-02", "2024-02-13"),
    ],
)
def test_the_last_row_counts(usual, last, first_value, last_value):
    rows = upload("note,v\n" + f'"a line,\nanother",{usual}\n' * ROWS + f"end,{last}\n").records()
    got = [rows[0]["v"], rows[-1]["v"]]
    assert len(rows) == ROWS + 1
    assert [(type(value), value) for value in got] == [(type(v), v) for v in (first_value, last_value)]


def test_a_clean_file_is_written_once():
    got = upload("id,day,n\n" + "".join(f"{i},2024-03-14,{i % 97}.25\n" for i in range(ROWS)))
    assert (got.outputs, len(got.tables[0]), got.notes) == (1, ROWS, [])


def test_many_columns():
    row = ",".join(["7", "2.5", "word", "2024-03-14"] * 500)
    got = upload(",".join(f"c{i}" for i in range(2000)) + f"\n{row}\n{row}\n")
    assert list(got.records()[1].values()) == [7, 2.5, "word", "2024-03-14"] * 500
