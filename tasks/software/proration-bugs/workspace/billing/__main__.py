import json
import sys

from .quote import quote

json.dump(quote(json.load(sys.stdin)), sys.stdout)
