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
