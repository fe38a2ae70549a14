"""Writes the data that the manual's examples name."""

import sqlite3

import pandas as pd

with sqlite3.connect("shop.sqlite") as shop:
    shop.executescript("""
        create table Customer (Name text, Email text, SupportRepId integer);
        create table Invoice (Total real);
        create table Track (Name text);
        insert into Customer values ('Ada', 'a@example.com', 3), ('Bo', 'b@example.com', 4);
    """)

sales = pd.DataFrame(
    {
        "day": ["2024-01-15", "2024-01-20", "2024-02-01"],
        "region": ["North", "South", "North"],
        "revenue": [100, 250, 40],
        "amount": [1, 2, 4],
    }
)
sales.to_csv("sales.csv", index=False)
sales.to_excel("sales.xlsx", index=False)
