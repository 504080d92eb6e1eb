def is_weekend(day):
    return day.weekday() >= 5
