from helpers import parse_date

print(parse_date("2031-05-04"))
