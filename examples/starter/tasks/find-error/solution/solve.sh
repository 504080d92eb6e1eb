awk '$2 == "ERROR" { print $3 }' app.log | sort | uniq -c | sort -rn | awk 'NR == 1 { print $2 }'
