from datetime import date

from .money import price, share
from .periods import period_of


def quote(change):
    on = date.fromisoformat(change["on"])
    start, end = period_of(date.fromisoformat(change["started"]), change["interval"], on)
    unused, length = (end - on).days, (end - start).days
    credit = share(price(change["old"]), unused, length)
    charge = share(price(change["new"]), unused, length)
    balance = change.get("balance_cents", 0)
    due = max(charge - credit - balance, 0)
    return {
        "period_start": start.isoformat(),
        "period_end": end.isoformat(),
        "credit_cents": credit,
        "charge_cents": charge,
        "due_cents": due,
        "balance_cents": max(balance - charge, 0),
    }
