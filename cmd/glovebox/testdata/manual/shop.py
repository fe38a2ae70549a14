"""Writes the data that the manual's examples name."""

import sqlite3

import pandas as pd

with sqlite3.connect("shop.sqlite") as shop:
    shop.executescript("""
        create table Customer (CustomerId integer primary key, Name text, Email text, SupportRepId integer);
        create table Invoice (InvoiceId integer primary key, CustomerId int references Customer, Total real);
        create table InvoiceLine (InvoiceId integer, TrackId integer references Track);
        create table Track (TrackId integer primary key, Name text);
        insert into Customer values (1, 'Ada', 'a@example.com', 3), (2, 'Bo', 'b@example.com', 4);
        insert into Invoice values (1, 1, 2), (2, 1, 1), (3, 2, 1);
        insert into InvoiceLine values (1, 1), (1, 2), (2, 1), (3, 2);
        insert into Track values (1, 'Dawn'), (2, 'Dusk');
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
