# One plausible mistake for each task, as an edit to its solution. The checks must notice it.
access-requests:
  mistake: picks the first person who fits
  replace: len(users) > 1
  by: len(users) > 9
api-change-review:
  mistake: judges responses by the rules for requests
  replace: (before, after) if request else (after, before)
  by: (before, after)
apply-payment:
  mistake: looks only for a single invoice
  replace: range(len(unpaid))
  by: range(1)
bank-reconciliation:
  mistake: lists the voided cheque as outstanding
  replace: " if total(group)}"
  by: "}"
chart-to-table:
  mistake: reads the price from the left axis
  replace: 40 + scaled(bottom - rows([x], marker)[5], 80)
  by: scaled(bottom - rows([x], marker)[5], 160)
ci-triage:
  mistake: overlooks skipped tests
  replace: ' or case.find("skipped") is not None'
  by: ""
contract-renewal:
  mistake: applies the amendment that only one party signed
  replace: 'text.count(": signed") == 2 and '
  by: ""
cut-release:
  mistake: announces a feature that was reverted
  replace: " or commit.split()[0] in reverted"
  by: ""
effective-config:
  mistake: loads disabled files too
  replace: conf.d/*.conf"
  by: conf.d/*"
expense-audit:
  mistake: takes the newest limits rather than those in force
  replace: ' and row["from"] <= cover["Left"]'
  by: ""
experiment-readout:
  mistake: keeps users whose week has not run out
  replace: " and first + WINDOW <= EXPORT"
  by: ""
firewall-review:
  mistake: misses that an address group was narrowed
  replace: in open(path) if
  by: in open("current.rules").readlines()[:4] + open(path).readlines()[4:] if
incident-report:
  mistake: counts requests whose retry succeeded
  replace: min(statuses) >= 500
  by: max(statuses) >= 500
material-plan:
  mistake: adds scrap on top instead of dividing by the yield
  replace: / (1 - Fraction
  by: "* (1 + Fraction"
meeting-slots:
  mistake: assumes that Europe changes its clocks with America
  replace: sundays[nth - 1 if nth > 0 else nth]
  by: sundays[1]
merge-customers:
  mistake: moves notes on orders as if they were on customers
  replace: " AND subject_type = 'customers'"
  by: ""
on-call-rota:
  mistake: looks for leave only on Mondays
  replace: str(week + timedelta(6))
  by: str(week)
payment-run:
  mistake: pays an invoice that was entered twice
  replace: '{row["document"]: row for row in read("payables.csv")}.values()'
  by: read("payables.csv")
proration-bugs:
  mistake: leaves a change on a renewal day in the old period
  replace: "<= on:"
  by: "< on:"
prune-backups:
  mistake: takes partial files and markers for backups
  replace: re.fullmatch
  by: re.match
quarterly-revenue:
  mistake: takes the month from the buyer's local time
  replace: .astimezone(timezone.utc)
  by: ""
retime-subtitles:
  mistake: reads frames as hundredths of a second
  replace: int(f) * frame
  by: int(f) * 10
test-order-failures:
  mistake: looks for the cause only in the same test class
  replace: if other != name and
  by: if type(tests[other]) is type(test) and other != name and
translation-audit:
  mistake: forgets the fallback
  replace: locales[name.split("-")[0]] | own
  by: own
visual-regression:
  mistake: ignores the advert on every page
  replace: ' if mask["page"] in ("*", page)'
  by: ""
wafer-map:
  mistake: counts slow dies as hard failures
  replace: in ("open", "leakage")
  by: in ("open", "leakage", "slow")
recording-retention:
  mistake: quotes a rule that is not yet in force
  replace: ' and policy["effective"] <= "2026-03-09"'
  by: ""
silence-alerts:
  mistake: misses that the window was moved
  replace: change)[-1]
  by: change)[0]
invoice-in-euros:
  mistake: buys a market rate that it does not need
  replace: python3 -
  by: |-
    task-tool exchange_rate '{"currency": "SEK", "date": "2026-01-12"}'; python3 -
leave-overview:
  mistake: counts booked days as free
  replace: " - days['booked']"
  by: ""
short-orders:
  mistake: asks for the stock of every depot
  replace: '{depots[row["region"]] for row in orders}'
  by: set(depots.values())
issue-refunds:
  mistake: repeats a refund whose outcome is unknown
  replace: REQ-\w+
  by: REQ-8\w+

# The basic suite
add-up-receipts:
  mistake: drops the cents
  replace: "+= $1"
  by: "+= int($1)"
back-up-config:
  mistake: moves the file instead
  replace: "cp "
  by: "mv "
book-a-room:
  mistake: swaps the day and the month
  replace: "03-12"
  by: "12-03"
check-stock:
  mistake: swaps two digits of the part
  replace: BRG-62
  by: BRG-26
clear-temp-files:
  mistake: matches tmp anywhere in a name
  replace: "*.tmp"
  by: "*tmp*"
collect-errors:
  mistake: keeps the warnings too
  replace: grep ERROR
  by: grep -v INFO
count-signups:
  mistake: counts characters
  replace: wc -l
  by: wc -c
count-words:
  mistake: counts lines
  replace: "-w"
  by: "-l"
drop-duplicates:
  mistake: removes only neighbouring duplicates
  replace: sort -u
  by: uniq
erase-subscriber:
  mistake: also removes an address that ends the same way
  replace: "^lee"
  by: lee
file-the-minutes:
  mistake: leaves the original behind
  replace: "mv "
  by: "cp "
find-definition:
  mistake: also names a file that only calls it
  replace: def parse
  by: parse
find-extension:
  mistake: matches the first letter alone
  replace: '== "Payroll"'
  by: "~ /^P/"
fix-name-error:
  mistake: prints the example for every name
  replace: "nmae/name/"
  by: 'nmae/"Ada"/'
ignore-coverage:
  mistake: overwrites the file
  replace: ">>"
  by: ">"
join-readings:
  mistake: lets the second file overwrite the first
  replace: " evening.txt"
  by: " >day.txt; cat evening.txt"
label-the-photo:
  mistake: keeps the small letters
  replace: "^^"
  by: ""
list-emails:
  mistake: keeps the header
  replace: "+2"
  by: "+1"
name-failing-test:
  mistake: names every test
  replace: "/FAILED/ "
  by: ""
order-shortfall:
  mistake: orders all that is needed
  replace: "50 - stock"
  by: "50"
peak-temperature:
  mistake: sorts the numbers as text
  replace: sort -n
  by: sort
price-in-zloty:
  mistake: divides by the rate
  replace: "200 *"
  by: "200 /"
raise-pool-size:
  mistake: replaces every 10
  replace: "/^pool_size/s"
  by: "s"
read-amount-due:
  mistake: overlooks the deposit
  replace: Balance
  by: Brochures
read-crate-version:
  mistake: gives a dependency's version
  replace: "^version"
  by: "^serde"
read-notice-period:
  mistake: gives the landlord's period
  replace: tenant
  by: landlord
rename-product:
  mistake: replaces only the first on each line
  replace: "/g'"
  by: "/'"
restart-stopped-service:
  mistake: restarts one that is running
  replace: '== "stopped"'
  by: '!= "stopped"'
retry-balance:
  mistake: tries only once
  replace: "1 2 3"
  by: "1"
sort-guests:
  mistake: sorts backwards
  replace: sort g
  by: sort -r g
write-area-function:
  mistake: adds the sides
  replace: width * height
  by: "width + height"
write-door-sign:
  mistake: only prints the text
  replace: " >sign.txt"
  by: ""
