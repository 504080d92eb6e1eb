import unittest

from shop import money


class Money(unittest.TestCase):
    def test_whole(self):
        self.assertEqual(str(money.to_cents("3")), "3.00")

    def test_nearest(self):
        self.assertEqual(str(money.to_cents("2.678")), "2.68")

    def test_small(self):
        self.assertEqual(str(money.to_cents("0.011")), "0.01")

    def test_interest(self):
        self.assertEqual(str(money.interest("99.99", "0.05")), "4.99")
