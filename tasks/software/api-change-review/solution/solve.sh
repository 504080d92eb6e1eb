#!/usr/bin/env bash
set -euo pipefail
python3 - <<'PY'
import csv, json, re

old, new = (json.load(open(f"api/{name}.json")) for name in ("current", "proposed"))

def operations(api):
    return {(method.upper(), re.sub(r"{\w+}", "[^/]+", path)): op for path, item in api["paths"].items() for method, op in item.items()}

def resolve(api, schema):
    return api["components"]["schemas"][schema["$ref"].split("/")[-1]] if "$ref" in schema else schema

def breaks(before, after, request):
    before, after = resolve(old, before), resolve(new, after)
    sender, reader = (before, after) if request else (after, before)
    if before.get("type") != after.get("type") or set(sender.get("enum", [])) - set(reader.get("enum", [])):
        return True
    if set(reader.get("required", [])) - set(sender.get("required", [])):
        return True
    if "items" in before:
        return breaks(before["items"], after["items"], request)
    return any(
        breaks(field, after["properties"][name], request) if name in after["properties"] else not request
        for name, field in before.get("properties", {}).items()
    )

body = lambda part: part.get("content", {}).get("application/json", {}).get("schema", {})
needed = lambda op: {p["name"] for p in op.get("parameters", []) if p["required"] and p["in"] != "path"}
broken = {}
for route, before in operations(old).items():
    after = operations(new).get(route)
    if (not after or needed(after) - needed(before)
            or breaks(body(before.get("requestBody", {})), body(after.get("requestBody", {})), True)
            or breaks(body(before["responses"]["200"]), body(after["responses"]["200"]), False)):
        broken[route] = before["operationId"]
clients = {
    row["client"] for row in csv.DictReader(open("traffic.csv")) for method, url in broken
    if row["day"] >= "2025-09-01" and row["status"][0] == "2" and row["method"] == method and re.fullmatch(url, row["url"].split("?")[0])
}
json.dump({"breaking_operations": list(broken.values()), "clients_to_warn": sorted(clients)}, open("review.json", "w"), indent=2)
print(f"Not backward compatible: {len(broken)} operations break. See review.json.")
PY
