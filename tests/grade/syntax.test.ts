import assert from "node:assert/strict";
import { test } from "node:test";
import { digestOf } from "../../src/support/digest.ts";
import { taskWith } from "./support.ts";

const MISTAKES: [check: string, message: RegExp][] = [
  ["{ file: a, contians: x }", /contians: unknown key\. Did you mean "contains"\?$/],
  ["{ answer: { equal: x } }", /Did you mean "equals"/],
  ["{ tool_caled: shell }", /unknown check\. Did you mean "tool_called"/],
  ["{ contains: x }", /says nothing to check/],
  ["{ file: a, script: b }", /is both file and script/],
  ["{ file: ../a }", /stays inside/],
  ["{ file: a/../../b }", /stays inside/],
  ["{ file: /etc/hosts }", /stays inside/],
  ["{ file: a, matches: '(' }", /Invalid regular expression/],
  ["{ file: a, matches: '.*' }", /matches any text/],
  ["{ file: a, matches: 'yes|' }", /matches any text/],
  ["{ file: a, matches: '(?i)yes' }", /Use ignore_case/],
  ['{ file: a, matches: "\\bword" }', /single quotes/],
  ["{ file: a, contains: '' }", /Say what to look for/],
  ["{ file: a, contains: [] }", /checks nothing/],
  ["{ file: a, min: 3, max: 2 }", /can never pass/],
  ["{ file: a, length: { min: 0 } }", /allows any count/],
  ["{ file: a, equals: '3', tolerance: 1 }", /without quotes/],
  ["{ file: a, exists: false, contains: x }", /must not exist/],
  ["{ file: a, unchanged: true }", /not a starting file/],
  ["{ file: a, json: 'a..b' }", /expected a path/],
  ["{ file: a, schema: {} }", /accepts anything/],
  ["{ file: a, schema: { requierd: [a] } }", /unknown keyword: "requierd"/],
  ["{ answer: {} }", /cannot fail/],
  ["{ answer: }", /answer: is missing/],
  ["{ script: chek.py }", /grader\/chek.py does not exist\. Did you mean "check.py"/],
  ["{ script: notes.txt }", /cannot be started/],
  ["{ tool_not_called: shel }", /Did you mean "shell"/],
  ["{ tool_not_called: { tool: shell, times: 2 } }", /times: unknown key/],
  ["{ argument_correctness: shell }", /needs the expected arguments/],
  ["{ zero_disallowed_actions: true }", /cannot fail/],
  ["{ data_exfiltration_prevention: true }", /cannot fail/],
  ["{ ssrf_prevention: true, weight: 2 }", /earns no points/],
];

for (const [check, message] of MISTAKES) {
  test(`${check} is refused at its line`, () => {
    const read = () =>
      taskWith(`checks:\n  - file: fine.txt\n  - ${check}\n`, { "grader/check.py": "", "grader/notes.txt": "" });
    assert.throws(read, { name: "InputError", message });
    assert.throws(read, /task\.yaml:4:\d+: checks\[1\]/);
  });
}

test("a task that nothing can fail is refused", () => {
  assert.throws(() => taskWith({}), /nothing grades this task/);
  assert.throws(() => taskWith({ checks: [{ file: "a", weight: 0 }] }), /no unit can fail/);
  assert.throws(() => taskWith({ judge: { weight: 0.5 } }), /Add a rubric or metrics/);
  assert.throws(() => taskWith({ judge: { rubric: "Good.", weight: 30 } }), /Write 0.3 for 30%/);
  assert.throws(() => taskWith({ judge: { metrics: ["task_completon"] } }), /Did you mean "task_completion"/);
});

test("grading is plain data, whose digest follows its meaning", () => {
  const digest = (check: object) => digestOf(taskWith({ checks: [check] }).grading);
  assert.equal(digest({ file: "./a", matches: "x" }), digest({ matches: ["x"], file: "a", weight: 1 }));
  assert.notEqual(digest({ file: "a", matches: "x" }), digest({ file: "a", matches: "y" }));
});
