import os
import unittest
from unittest import mock

from shop import checkout, settings


class Region(unittest.TestCase):
    def test_default_label(self):
        self.assertEqual(checkout.tax_label(), "VAT")

    def test_us_label(self):
        settings.region.cache_clear()
        with mock.patch.dict(os.environ, SHOP_REGION="us"):
            self.assertEqual(checkout.tax_label(), "Sales tax")

    def test_uk_label(self):
        settings.region.cache_clear()
        with mock.patch.dict(os.environ, SHOP_REGION="uk"):
            self.assertEqual(checkout.tax_label(), "VAT")

    def test_us_currency(self):
        with mock.patch.dict(os.environ, SHOP_REGION="us"):
            self.assertEqual(settings.load(currency="USD")["currency"], "USD")
