"""CALL REPLY FAILURE: calls a Python function, a LangGraph graph or a PydanticAI agent, and writes what came of it."""

import importlib
import json
import os
import sys
import traceback
from pathlib import Path

from matrix_driver.call import Call, IntegrationError
from matrix_driver.loading import describe, is_missing_package
from matrix_driver.results import as_json

call_file, reply_file, failure_file = map(Path, sys.argv[1:])
# An agent that parses its command line at import must not find ours.
del sys.argv[1:]
call: Call = json.loads(call_file.read_text(encoding="utf-8"))

status = 0
try:
    result = importlib.import_module(f"matrix_driver.{call['way']}_way").run(call)
    reply_file.write_text(as_json(result), encoding="utf-8")
except BaseException as error:
    is_ours = isinstance(error, IntegrationError)
    if cause := error.__cause__ if is_ours else error:
        traceback.print_exception(type(cause), cause, cause.__traceback__)
    message = str(error) if is_ours else describe(error)
    failure_file.write_text(json.dumps({"integration": is_ours or is_missing_package(error), "message": message}))
    status = 1

sys.stdout.flush()
sys.stderr.flush()
# Threads and exporters that the agent left running would keep the process until the task's time limit.
os._exit(status)
