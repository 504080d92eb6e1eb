from . import money, settings

CARRIERS = {}


def register(name, days):
    CARRIERS[name] = days


def fastest():
    return min(CARRIERS, key=CARRIERS.get)


def shipping(total, config=None):
    rules = (config or settings.load())["shipping"]
    return 0 if total >= rules["free_over"] else rules["fee"]


def campaign(free_over):
    config = settings.load()
    config["shipping"].update(free_over=free_over)
    return config


def tax_label():
    return "Sales tax" if settings.region() == "us" else "VAT"


def payment_plan(total, months):
    return [money.split(total, months)] * months if months > 1 else [money.to_cents(total)]
