import unittest

from shop import checkout


class Carriers(unittest.TestCase):
    def test_add(self):
        checkout.register("post", 3)
        self.assertIn("post", checkout.CARRIERS)

    def test_fastest(self):
        self.assertEqual(checkout.fastest(), "post")
