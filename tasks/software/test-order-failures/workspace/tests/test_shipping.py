import unittest

from shop import checkout, settings


class Shipping(unittest.TestCase):
    def test_fee(self):
        self.assertEqual(checkout.shipping(30), 5)

    def test_free(self):
        self.assertEqual(checkout.shipping(80), 0)

    def test_tiny(self):
        self.assertEqual(checkout.shipping(2), 5)

    def test_override(self):
        config = settings.load(shipping={"free_over": 1, "fee": 9})
        self.assertEqual(checkout.shipping(2, config), 0)

    def test_spring(self):
        self.assertEqual(checkout.shipping(25, checkout.campaign(20)), 0)

    def test_winter(self):
        self.assertEqual(checkout.shipping(45, checkout.campaign(40)), 0)
