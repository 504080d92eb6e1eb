import unittest

from billing.quote import quote


class QuoteTest(unittest.TestCase):
    def test_upgrade_halfway(self):
        plans = {"old": {"unit_cents": 1000, "seats": 1}, "new": {"unit_cents": 3000, "seats": 1}}
        result = quote({"started": "2025-04-01", "interval": "month", "on": "2025-04-16", **plans})
        self.assertEqual(result["due_cents"], 1000)
