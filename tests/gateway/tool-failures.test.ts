import assert from "node:assert/strict";
import { test } from "node:test";
import { hasFailed } from "../../src/gateway/record/tool-failures.ts";
import { kindOfTool } from "../../src/gateway/record/tool-kinds.ts";

const PARAMETERS: Record<string, object> = {
  shell: { required: ["x"] },
  exec_command: { required: ["x"], properties: { yield_time_ms: {} } },
  read_file: {},
  edit_file: {},
  search_files: {},
  get_order: {},
};

type Case = [tool: string, result: string, input?: unknown];

function assertAll(expected: boolean | null, cases: Case[]): void {
  for (const [name, text, input = { x: 1 }] of cases) {
    const call = { id: "", name, kind: kindOfTool(name), arguments: input, result: text, failed: null };
    const tool = PARAMETERS[name] && { name, description: "", parameters: { ...PARAMETERS[name] } };
    assert.equal(hasFailed({ type: "result", id: "", content: [{ type: "text", text }] }, call, tool), expected, text);
  }
}

test("an exit code tells how a command ended, whatever it printed", () => {
  assertAll(true, [
    ["shell", '{"output": "", "exit_code": 2}'],
    ["shell", "Command failed with exit code 3."],
    ["shell", "[The command completed with exit code 3.]\n[Command finished with exit code 3]"],
    ["search_files", "Error: The command failed.\nExit code: 2\ngrep: a: No such file or directory\n"],
  ]);
  assertAll(false, [["exec_command", "Process exited with code 0\nOutput:\nError: disk full\n"]]);
});

test("a harness's own error is a failure of any tool", () =>
  assertAll(true, [
    ["edit_file", "Error: The passage occurs 0 times."],
    ["edit_file", "apply_patch verification failed: Failed to find expected lines"],
    ["read_file", "Error: ENOENT: no such file or directory, open 'a'"],
    ["read_file", '{"error": "File not found: a"}'],
    ["read_file", "File not found: a"],
    ["read_file", "ENOENT: no such file or directory, access 'a'"],
    ["shell", "[An error occurred during execution.]\n\nCannot execute multiple commands at once."],
    ["edit_file", "Could not find oldString in the file."],
    ["edit_file", "Failed to edit, 0 occurrences found for old_string in a."],
    ["get_order", "Error: No such order."],
    ["exec_command", "`justification` requires an explicit `sandbox_permissions`"],
    ["exec_command", "Words that nobody has listed"],
  ]));

test("a malformed call has failed, unless the harness mended it", () => {
  assertAll(true, [
    ["shell", 'Error: Give "x" as a string.', {}],
    ["shell", "Invalid JSON", '{"x'],
    ["teleport", "unsupported call: teleport"],
  ]);
  assertAll(null, [["Read_File", "Some notes"]]);
});

test("an error that a command printed or a file holds is no failure", () =>
  assertAll(null, [
    ["shell", "Error: disk full"],
    ["shell", '{"error": "from a server"}'],
    ["read_file", "Error: disk full\n"],
    ["read_file", "Error: the build broke\nExit code: 1\n"],
    ["read_file", '{"error": "in a log"}\n'],
    ["read_file", '{"content": "a", "error": null}'],
    ["get_order", "Error rate: 3%"],
    ["exec_command", "Process running with session ID 4\nOutput:\n"],
  ]));
