#!/usr/bin/env bash
set -euo pipefail
cat > migration.sql <<'SQL'
BEGIN;
UPDATE customers SET email = NULLIF(lower(trim(email)), '');

CREATE TEMP TABLE merged AS
SELECT id, first_value(id) OVER (PARTITION BY email ORDER BY created_at, id) AS survivor
FROM customers WHERE email IS NOT NULL;
DELETE FROM merged WHERE id = survivor;

UPDATE customers SET
  phone = (SELECT phone FROM customers AS member WHERE member.email = customers.email AND phone IS NOT NULL
           ORDER BY created_at DESC, id DESC LIMIT 1),
  marketing_opt_in = (SELECT min(marketing_opt_in) FROM customers AS member WHERE member.email = customers.email)
WHERE id IN (SELECT survivor FROM merged);

UPDATE orders SET customer_id = survivor FROM merged WHERE merged.id = customer_id;
UPDATE notes SET subject_id = survivor FROM merged WHERE merged.id = subject_id AND subject_type = 'customers';
INSERT OR IGNORE INTO list_members SELECT list, survivor FROM list_members JOIN merged ON merged.id = customer_id;
UPDATE customers SET referred_by = survivor FROM merged WHERE merged.id = referred_by;
UPDATE customers SET referred_by = NULL WHERE referred_by = id;

DELETE FROM customers WHERE id IN (SELECT id FROM merged);
CREATE UNIQUE INDEX customers_email ON customers (email COLLATE NOCASE);
COMMIT;
SQL
python3 - <<'PY'
import sqlite3

db = sqlite3.connect(":memory:")
db.executescript("PRAGMA foreign_keys = ON;" + "".join(open(f"{name}.sql").read() for name in ("schema", "sample", "migration")))
print(f"Wrote migration.sql. It leaves {db.execute('SELECT count(*) FROM customers').fetchone()[0]} customers in the sample.")
PY
