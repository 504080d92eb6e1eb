import unittest

from shop import checkout


class Plans(unittest.TestCase):
    def test_single(self):
        self.assertEqual(len(checkout.payment_plan("30", 1)), 1)

    def test_quarterly(self):
        self.assertEqual(len(checkout.payment_plan("30", 3)), 3)
