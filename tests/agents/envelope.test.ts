import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { fillMapping, valueAt } from "../../src/catalog/harnesses/agent/mapping.ts";
import { readReply } from "../../src/run/agent/envelope.ts";

const SEEDED = { seed: 1, numRuns: 300 };

test("text, envelopes and other JSON are told apart", () => {
  const cases: [string, object][] = [
    ["  plain text \n", { final: "  plain text" }],
    ["42", { final: "42" }],
    ['"quoted"', { final: "quoted" }],
    ["null", { final: "" }],
    ["{}", { final: "" }],
    ['{"status": "shipped"}', { final: '{"status": "shipped"}', status: "completed" }],
    ['{"cost": 12}', { final: '{"cost": 12}' }],
    ['It is:\n{"status": "error"}', { final: 'It is:\n{"status": "error"}', status: "completed" }],
    ['\ufeff{"output": {"final": "a", "structured": {"b": 1}}, "extra": 1}', { final: "a", structured: '{"b":1}' }],
    ['Loading…\n{\n  "output": {"final": "a"}\n}\n', { final: "a" }],
    ['{"output": "a"}', { final: "a" }],
    ['{"output": {"total": 3}}', { final: '{"total":3}' }],
    ['{"status": "aborted", "error": "why"}', { status: "aborted", error: "why" }],
    ['{"error": "why"}', { status: "error" }],
  ];
  for (const [text, expected] of cases) assert.partialDeepStrictEqual(readReply(text), expected, text);
  assert.match(readReply('{"status": "ok", "output": {"final": "a"}}').problem ?? "", /status is "ok"/);
});

test("`output` picks the answer, or says what there was to pick from", () => {
  assert.equal(readReply('{"messages": [{"content": "a"}, {"content": "b"}]}', "messages.-1.content").final, "b");
  assert.equal(readReply('{"status": "ok", "output": {"final": 0}}', "output.final").final, "0");
  assert.match(readReply('{"reply": 1, "id": 2}', "constructor").problem ?? "", /has only reply, id/);
});

test("any envelope is read without throwing, and gives back its final answer", async () => {
  const extras = fc.record({
    status: fc.jsonValue(),
    trajectory: fc.record({ steps: fc.jsonValue() }),
    error: fc.jsonValue(),
  });
  const property = fc.property(fc.string(), extras, (final, rest) => {
    assert.equal(readReply(JSON.stringify({ ...rest, output: { final } })).final, final);
  });
  await fc.assert(property, SEEDED);
});

test("a mapping keeps the type of a lone reference, and a task's text stays text", async () => {
  const property = fc.property(fc.string({ unit: fc.constantFrom(..."${}&.'", "input", "context") }), (input) => {
    const data = { input, context: { "user-id": 7 } };
    const mapping = { a: ["$input"], b: "Q: $input. $$5 $context", c: "${context.user-id}", d: 1 };
    assert.deepEqual(
      fillMapping(mapping, (path) => valueAt(data, path)),
      { a: [input], b: `Q: ${input}. $5 {"user-id":7}`, c: 7, d: 1 },
    );
  });
  await fc.assert(property, SEEDED);
});
