def price(plan):
    unit = round(plan["unit_cents"] * (1 - plan.get("discount_percent", 0) / 100))
    return unit * plan["seats"]


def share(cents, days, period_days):
    return round(cents / period_days * days)
