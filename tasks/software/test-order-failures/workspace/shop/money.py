from decimal import ROUND_DOWN, Decimal, getcontext, localcontext


def to_cents(amount):
    return Decimal(amount).quantize(Decimal("0.01"))


def split(amount, ways):
    getcontext().rounding = ROUND_DOWN
    return to_cents(Decimal(amount) / ways)


def interest(amount, rate):
    with localcontext() as context:
        context.rounding = ROUND_DOWN
        return to_cents(Decimal(amount) * Decimal(rate))
