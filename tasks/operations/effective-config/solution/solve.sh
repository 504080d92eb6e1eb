#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import glob, json, re

def assignments(path):
    for line in open(path):
        if found := re.match(r"(\w+)\s*(\+?=)(.*)", line.split("#")[0]):
            yield found[1], found[2], found[3].strip().strip('"')

def quantity(text, units):
    number, unit = re.fullmatch(r"([\d.]+)(\w+)", text).groups()
    return round(float(number) * units[unit])

env = {key[7:].lower(): value for key, _, value in assignments("etc/service.env") if key.startswith("LEDGER_") and value}
base = {key: value for key, _, value in assignments("etc/ledger.conf")}
settings = dict(base)
for path in [*sorted(glob.glob("etc/conf.d/*.conf")), f"etc/profiles/{env.get('profile', 'staging')}.conf"]:
    for key, operator, value in assignments(path):
        settings[key] = f"{settings[key]}, {value}" if operator == "+=" else value
settings |= env | {key: base[key] for key in base["locked"].split(", ")}
json.dump({
    "db_host": settings["db_host"],
    "log_level": settings["log_level"],
    "pool_size": int(settings["pool_size"]),
    "request_timeout_ms": quantity(settings["request_timeout"], {"ms": 1, "s": 1000, "m": 60000}),
    "max_body_bytes": quantity(settings["max_body"], {"kB": 1e3, "MB": 1e6, "KiB": 2**10, "MiB": 2**20}),
    "tls_verify": settings["tls_verify"] in ("on", "yes", "true"),
    "allowed_origins": settings["allowed_origins"].split(", "),
}, open("effective.json", "w"), indent=2)
print("Wrote effective.json.")
PY
