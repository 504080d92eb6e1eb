CREATE TABLE customers (
  id INTEGER PRIMARY KEY,
  email TEXT,
  phone TEXT,
  marketing_opt_in INTEGER NOT NULL,
  referred_by INTEGER REFERENCES customers (id) ON DELETE SET NULL,
  created_at TEXT NOT NULL -- UTC, as YYYY-MM-DD HH:MM:SS
);
CREATE TABLE orders (
  id INTEGER PRIMARY KEY,
  customer_id INTEGER NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
  total_cents INTEGER NOT NULL
);
CREATE TABLE list_members (
  list TEXT NOT NULL,
  customer_id INTEGER NOT NULL REFERENCES customers (id) ON DELETE CASCADE,
  PRIMARY KEY (list, customer_id)
);
-- subject_id is an id in the table that subject_type names: 'customers' or 'orders'.
CREATE TABLE notes (
  id INTEGER PRIMARY KEY,
  subject_type TEXT NOT NULL,
  subject_id INTEGER NOT NULL,
  body TEXT NOT NULL
);
INSERT INTO customers VALUES
  (1, ' Ops@Example.com', '555-0101', 1, NULL, '2023-05-01 10:00:00'),
  (2, 'ops@example.com ', '555-0102', 1, 1, '2021-02-01 10:00:00'),
  (3, 'OPS@EXAMPLE.COM', NULL, 0, NULL, '2024-01-01 10:00:00'),
  (4, NULL, '555-0104', 1, 3, '2022-01-01 10:00:00'),
  (5, NULL, NULL, 0, NULL, '2022-01-02 10:00:00'),
  (6, '', '555-0106', 1, NULL, '2022-01-03 10:00:00'),
  (7, '  ', NULL, 1, NULL, '2022-01-04 10:00:00'),
  (8, 'it@example.com', '555-0108', 1, 1, '2022-06-01 10:00:00'),
  (9, 'it@example.com', '555-0109', 1, 5, '2022-06-01 10:00:00'),
  (10, 'Solo@Example.com', NULL, 1, 9, '2022-07-01 10:00:00');
INSERT INTO orders VALUES (1, 1, 100), (2, 2, 200), (3, 3, 300), (4, 6, 400), (5, 7, 500), (9, 9, 900);
INSERT INTO list_members VALUES ('news', 1), ('news', 2), ('beta', 1), ('beta', 3), ('sale', 9), ('news', 5);
INSERT INTO notes VALUES (1, 'customers', 3, 'a'), (2, 'orders', 3, 'b'), (3, 'customers', 9, 'c'), (4, 'orders', 9, 'd');
