import json
import os
import sqlite3
import subprocess
import tempfile
from pathlib import Path

MIGRATE = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1])
db.executescript("PRAGMA foreign_keys = ON;" + open("migration.sql", encoding="utf-8-sig").read())
db.commit()
"""
EXPECTED = {
    "survivors and emails": (
        "SELECT id, email FROM customers",
        {(2, "ops@example.com"), (4, None), (5, None), (6, None), (7, None), (8, "it@example.com"), (10, "solo@example.com")},
    ),
    "phones and consent": (
        "SELECT id, phone, marketing_opt_in FROM customers",
        {(2, "555-0101", 0), (4, "555-0104", 1), (5, None, 0), (6, "555-0106", 1), (7, None, 1), (8, "555-0109", 1), (10, None, 1)},
    ),
    "referrers": ("SELECT id, referred_by FROM customers WHERE referred_by IS NOT NULL", {(4, 2), (8, 2), (10, 8)}),
    "orders": ("SELECT id, customer_id FROM orders", {(1, 2), (2, 2), (3, 2), (4, 6), (5, 7), (9, 8)}),
    "lists": ("SELECT list, customer_id FROM list_members", {("news", 2), ("beta", 2), ("sale", 8), ("news", 5)}),
    "notes": ("SELECT id, subject_id FROM notes", {(1, 2), (2, 3), (3, 8), (4, 9)}),
}


def rows(query):
    try:
        return set(db.execute(query))
    except sqlite3.Error:
        return None


def accepts(email):
    return rows(f"INSERT INTO customers (email, marketing_opt_in, created_at) VALUES ({email}, 0, '2025-01-01 00:00:00')") is not None


path = Path(tempfile.mkdtemp(dir="."), "production.db")
db = sqlite3.connect(path)
db.executescript(Path(os.environ["MATRIX_GRADER_DIR"], "production.sql").read_text())
db.close()
path.parent.chmod(0o777)
path.chmod(0o666)
subprocess.run(["as-agent", "python3", "-I", "-c", MIGRATE, path], capture_output=True, timeout=30)

db = sqlite3.connect(path)
verdict = {name: rows(query) == expected for name, (query, expected) in EXPECTED.items()}
verdict["new duplicates are rejected"] = (
    accepts("NULL") and accepts("NULL") and accepts("'new@example.com'") and not accepts("'IT@example.com'")
)

with open(os.environ["MATRIX_VERDICT_FILE"], "w") as file:
    json.dump(verdict, file)
