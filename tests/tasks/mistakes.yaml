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
