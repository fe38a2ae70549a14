-- The same shop for every database. shop/*.csv has it as files.
CREATE TABLE customer (
    id INTEGER PRIMARY KEY, name VARCHAR(40), email VARCHAR(40), rep_id INTEGER,
    country VARCHAR(20), joined DATE, credit DECIMAL(12,2)
);
INSERT INTO customer VALUES
    (1, 'Alder Mill', 'alder@secret.example', 3, 'Norway', '2023-01-15', 100.10),
    (2, 'Birch Press', 'birch@secret.example', 3, 'Côte d''Ivoire', '2023-06-30', 200.20),
    (3, 'Cedar Works', 'cedar@secret.example', 4, 'Norway', '2024-02-29', NULL),
    (4, 'Dogwood Farm', 'dogwood@secret.example', 4, 'Peru', '2024-11-01', 0.05),
    (5, '上海茶叶公司', 'tea@secret.example', 3, NULL, '2025-03-09', 7.00);
CREATE TABLE purchase (
    id INTEGER PRIMARY KEY, customer_id INTEGER, total DECIMAL(12,2),
    FOREIGN KEY (customer_id) REFERENCES customer (id)
);
INSERT INTO purchase VALUES (10, 1, 1.25), (11, 1, 2.50), (12, 3, 40.00), (13, 5, 8.00);
CREATE TABLE salary (person VARCHAR(20), amount INTEGER);
INSERT INTO salary VALUES ('secret person', 99000);
CREATE VIEW mailing AS SELECT name, email AS address FROM customer;
