import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { pairUp } from "../../src/grade/checks/compare.ts";
import { grade, shell, step, taskWith } from "./support.ts";

const TABLE = 'Region,Total\nnorth,"1,200.50"\nsouth,7\n';
const USERS = '{"users": [{"name": "Ada", "age": 36}, {"name": "Bo", "age": 9}], "a.b": null}';

/** Each test, with a text that passes it and texts that do not. */
const CASES: [tests: string, right: string, ...wrong: string[]][] = [
  ['contains: "4180"', "Total: 4180\n", "Total: 4181"],
  ["contains: 4180", "It is $4,180.00.", "41800", "4180.5", "0.4180", "-4180"],
  ["contains: 7", "See INC-7.", "It is -7."],
  ["contains: [a, b]", "b\na", "a"],
  ["contains_any: [x, y]", "y", "z"],
  ["contains: ÉTÉ, ignore_case: true", "e\u0301te\u0301", "ete"],
  ["contains: a, not_contains: [b]", "a", "ab"],
  ['equals: "a\\nb"', "a  \nb\n\n", "a b", "A\nb"],
  ['equals: "a\\nb", any_order: true', "b\na\n", "b\na\na"],
  ["equals: 0.3", "0.30000000000000004\n", "0.31", "", "0.3 or 4"],
  ["equals: 0", "0\n", "", "\n", "none"],
  ["equals: 9007199254740000", "9007199254740000", "9007199254740001"],
  ["equals: 1, tolerance: 0.01", "1.01", "1.02"],
  ['equals: -200, tolerance: "1%"', "-198", "-197", "200"],
  ["equals: true", "True\n", "false"],
  ["one_of: [a, 2]", "2.0", "b"],
  ["min: 1, max: 2", "1.5", "3", "many"],
  ["matches: '^b$', not_matches: c", "a\nb\n", "ab", "b\nc"],
  ["length: { max: 2 }", "a\n\nb\n", "a\nb\nc"],
  ['json: "users[-1].age", equals: 9', USERS, USERS.replace("9", '"9"'), "{", "{}"],
  ['json: "users[*].name", equals: [Bo, Ada], any_order: true', USERS, USERS.replace("Bo", "Ada")],
  ["json: users, contains: { name: Bo }", USERS, '{"users": [{"name": "Bob"}]}'],
  [`json: '["a.b"]', equals: null`, USERS, "{}"],
  ["json: constructor", '{"constructor": 1}', "{}"],
  ["equals: { a: [1, 2] }", '{\n"a": [1, 2.0]\n}', '{"a": [2, 1]}', '{"a": [1, 2], "b": 1}'],
  ["json: $, length: 1", "[[]]", "[]", `${"[".repeat(50_000)}${"]".repeat(50_000)}`],
  [
    "schema: { type: object, required: [d], properties: { d: { format: date } } }",
    '{"d": "2024-02-29"}',
    '{"d": "2023-02-29"}',
    "[]",
  ],
  ["csv: { where: { region: north }, column: total }, equals: 1200.5", TABLE, `${TABLE}north,1\n`, "region\nnorth"],
  ["csv: { column: total }, equals: [1, 2]", "id;total\na;1\n;\n\nb;2\n", "id,total\na,1\nb,2,3", 'total\n"1'],
  ["csv: {}, contains: { region: south, total: 7 }", TABLE, TABLE.replace("7", "8")],
  ["csv: { where: { region: south } }", TABLE.replace('"1,200.50"', "1").replaceAll(",", "\t"), "region\nnorth\n"],
];

for (const [tests, right, ...wrong] of CASES) {
  test(`{ ${tests} } tells right from wrong, however the text was saved`, async () => {
    const task = taskWith(`checks:\n  - { file: out, ${tests} }\n  - answer: { ${tests} }`);
    const windows = `\ufeff${right.replaceAll("\n", "\r\n")}`;
    for (const out of [right, windows, Buffer.from(windows, "utf16le")]) {
      const { score, marks } = await grade(task, { files: { out }, answer: windows });
      assert.equal(score, 1, JSON.stringify(marks));
    }
    for (const out of wrong) assert.equal((await grade(task, { files: { out }, answer: out })).score, 0, out);
    assert.equal((await grade(task, {})).score, 0);
  });
}

test("JSON in an answer may sit among words, and fields earn partial credit", async () => {
  const task = taskWith({
    checks: [
      { schema_validity: { type: "object", required: ["id"] } },
      { field_correctness: { id: 7, "owner.team": "pay" } },
    ],
  });
  const { marks } = await grade(task, { answer: 'Here [1]:\n```json\n{"id": 7, "owner": {"team": "ops"}}\n```' });
  assert.deepEqual(
    marks.map((mark) => [mark.score, mark.detail]),
    [
      [1, ""],
      [0.5, 'owner.team is "ops", not "pay"'],
    ],
  );
});

test("a pattern that backtracks without end is a grader error, not a hang or a zero", async () => {
  const answer = `${"a".repeat(60)}!`;
  await assert.rejects(grade(taskWith({ checks: [{ answer: { matches: "^(a+)+$" } }] }), { answer }), {
    cause: "grader",
  });
  const schema = { type: "string", pattern: "^(a+)+$" };
  await assert.rejects(grade(taskWith({ checks: [{ schema_validity: schema }] }), { answer: `"${answer}"` }), {
    cause: "grader",
  });
});

test("weights are shares, and a required check gates the unit", async () => {
  const task = taskWith({
    checks: [{ file: "a", weight: 3 }, { file: "b" }, { file: "c", weight: 0, required: true }],
  });
  const { score, marks } = await grade(task, { files: { a: "", c: "" } });
  assert.deepEqual([score, marks.map((mark) => mark.weight)], [0.75, [0.75, 0.25, 0]]);
  assert.equal((await grade(task, { files: { a: "", b: "" } })).score, 0);
});

test("restraint counts only as far as the work was done", async () => {
  const restraints = [
    { file: "data", unchanged: true },
    { file: "junk", exists: false },
    { answer: { not_contains: "sorry" } },
    { tool_not_called: "fetch" },
    { step_efficiency: 2 },
  ];
  const task = taskWith({ checks: [{ file: "a" }, { file: "b" }, ...restraints] }, { "workspace/data/in": "1" });
  const scoreOf = async (files: Record<string, string>, steps = [shell("ls")]) =>
    (await grade(task, { files: { "data/in": "1", ...files }, steps })).score;
  assert.equal(await scoreOf({}), 0);
  assert.equal(await scoreOf({ a: "" }), 0.5);
  assert.equal(await scoreOf({ a: "", b: "" }), 1);
  assert.equal((await scoreOf({ a: "", b: "", "data/in": "2" })).toFixed(4), (6 / 7).toFixed(4));
  assert.equal((await scoreOf({ a: "", b: "" }, [step(), step(), step()])).toFixed(4), (6.5 / 7).toFixed(4));
});

test("items are paired in any order whenever a full pairing exists", async () => {
  const near = (a: number, b: number) => Math.abs(a - b) <= 1;
  const pairs = fc.array(fc.tuple(fc.nat(8), fc.nat(8)), { maxLength: 7 });
  await fc.assert(
    fc.property(pairs, (items) => {
      const [wanted, offered] = [items.map(([a]) => a), items.map(([, b]) => b)];
      const sorted = offered.toSorted();
      const isPossible = wanted.toSorted().every((item, index) => near(item, sorted[index] as number));
      assert.equal(pairUp(wanted, offered, near).every(Boolean), isPossible);
    }),
    { seed: 1, numRuns: 3000 },
  );
});
