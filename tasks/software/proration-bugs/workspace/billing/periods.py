import calendar

MONTHS = {"month": 1, "quarter": 3, "year": 12}


def add_months(day, months):
    year, month = divmod(day.year * 12 + day.month - 1 + months, 12)
    return day.replace(year=year, month=month + 1, day=min(day.day, calendar.monthrange(year, month + 1)[1]))


def period_of(started, interval, on):
    start = started
    end = add_months(start, MONTHS[interval])
    while end < on:
        start, end = end, add_months(end, MONTHS[interval])
    return start, end
