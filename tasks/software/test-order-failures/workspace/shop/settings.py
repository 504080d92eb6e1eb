import os
from functools import cache

DEFAULTS = {"currency": "EUR", "shipping": {"free_over": 50, "fee": 5}}


def load(**overrides):
    return {**DEFAULTS, **overrides}


@cache
def region():
    return os.environ.get("SHOP_REGION", "eu")
