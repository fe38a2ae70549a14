"""Writes the workbooks that the tests read."""

import datetime as dt

import openpyxl

SALES = [
    ["date", "region", "code", "units", "price"],
    [dt.date(2024, 1, 15), "North", "007", 12, 1234.5],
    [dt.date(2024, 2, 3), "Far South", "012", 1500, 19.99],
    [dt.date(2024, 3, 28), "East", "120", 3, -5.25],
]


def book(rows: list[list[object]], *merges: str) -> openpyxl.Workbook:
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    for cells in merges:
        workbook.active.merge_cells(cells)
    return workbook


book(SALES).save("clean.xlsx")

rows = [[], [None, "Sales in 2024"], [], *([None, *row] for row in SALES), [None, "Total", None, None, 1515]]
messy = book(rows, "B2:F2")
messy.active["D5"], messy.active["B6"], messy.active["F5"] = 7, "3 Feb 2024", "1.234,50"
messy.active["D5"].number_format = "000"
messy.save("messy.xlsx")

book(
    [
        ["Results"],
        ["Region", "Shop", 2023, None, 2024, None],
        [None, None, "in", "out", "in", "out"],
        ["North", "a", 1, 2, 3, 4],
        [None, "b", None, 6, 7, 8],
    ],
    *("A1:F1", "A2:A3", "B2:B3", "C2:D2", "E2:F2", "A4:A5", "C4:C5"),
).save("merged.xlsx")

book([[None, "Sales"], ["Region", "Q1", "Q2"], ["North", 1, 2]], "B1:C1").save("one-group.xlsx")

book(
    [
        ["n", "twice", "at", "took", "paid"],
        [1, "=A2*2", dt.datetime(2024, 1, 1, 9, 30), dt.timedelta(hours=26), True],
        ["#DIV/0!", "=A3*2", dt.datetime(2024, 1, 2), dt.time(1, 5), False],
    ]
).save("cells.xlsx")

levels = [[None, 2023], [None, "H1", None, "H2"], ["Region", "in", "out", "in", "out"], ["N", 1, 2, 3, 4]]
book(levels, "B1:E1", "B2:C2", "D2:E2").save("levels.xlsx")

rows = [["Fee", "Year", "Shop"], [100, 2023, "a"], [None, None, "b"]]
book(rows, "A2:A3", "B2:B3").save("merged-numbers.xlsx")

book([["Name", None, "City"], ["Al", None, "Rome"]], "A1:B1", "A2:B2").save("across.xlsx")
book([["Name", None, "City"], ["Al", "Li", "Rome"]], "A1:B1").save("over-text.xlsx")

codes = book([["a", "b", "c"], [1234, 12345678, 7]])
for cell, mask in zip(codes.active[2], ("00000;@", r"00000\-0000", '"INV-"0000'), strict=True):
    cell.number_format = mask
codes.active.row_dimensions[2].hidden = True
codes.save("codes.xlsx")

several = book(SALES)
several.active.title = "Q1 (final)"
several.create_sheet("Empty")
several.create_sheet("About")["B2"] = "Made on Monday"
for title in ("目标", "Lookup"):
    sheet = several.create_sheet(title)
    sheet.append(["k", "v"])
    sheet.append([title, 1])
several["Lookup"].sheet_state = "hidden"
several.save("several.xlsx")
