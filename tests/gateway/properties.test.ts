import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import type { Message, Prompt, ReplyPart } from "../../src/gateway/protocols/conversation.ts";
import { PROTOCOLS } from "../../src/gateway/protocols/protocols.ts";
import { SplitKeyFilter } from "../../src/gateway/providers/secrets.ts";
import { APIS, agentOf } from "./clients.ts";
import { chunk, eventStream, unitWith } from "./support.ts";

const SEEDED = { seed: 4, numRuns: 150 };

const words = fc.string({ unit: "grapheme", minLength: 1 }).map((text) => `${text}\n"x"`);
const text = words.map((value) => ({ type: "text" as const, text: value }));
const image = fc
  .constantFrom("data:image/png;base64,AAAA", "https://example.test/a.png")
  .map((url) => ({ type: "image" as const, url }));
const inputs = fc.array(
  fc.dictionary(fc.stringMatching(/^[a-z]{1,5}$/), fc.oneof(words, fc.nat()), { noNullPrototype: true }),
  { maxLength: 3 },
);

const turn = fc.tuple(text, inputs, text).map(([said, given, result]): Message[] => {
  const calls = given.map((input, n) => ({
    type: "call" as const,
    id: `c${n}`,
    name: "bash",
    arguments: JSON.stringify(input),
  }));
  const results = calls.map(({ id }) => ({ type: "result" as const, id, content: [result] }));
  return [
    { role: "assistant", parts: [said, ...calls] satisfies ReplyPart[] },
    { role: "user", parts: [...results, result] },
  ];
});

const prompt = fc.record({
  messages: fc
    .tuple(text, text, image, fc.array(turn, { maxLength: 4 }))
    .map(([system, task, picture, turns]): Message[] => [
      { role: "system", parts: [system] },
      { role: "user", parts: [task, picture] },
      ...turns.flat(),
    ]),
  tools: words.map((description) => [{ name: "bash", description, parameters: { type: "object" } }]),
  toolChoice: fc.constantFrom<Prompt["toolChoice"]>("auto", "none", "required", { name: "bash" }),
  maxTokens: fc.integer({ min: 1 }),
  effort: fc.constantFrom("low", "high"),
  output: fc.constant({ schema: { type: "object" } }),
  stream: fc.boolean(),
});

const overTheWire = (value: unknown) => JSON.parse(JSON.stringify(value));

for (const api of APIS) {
  const protocol = PROTOCOLS[api];

  test(`a conversation survives being written as ${api} and read back`, async () => {
    const property = fc.property(prompt, (original) => {
      const body = protocol.writeRequest({ ...original, streamUsage: true, unread: [] }, assert.fail);
      const read = overTheWire(protocol.readRequest(overTheWire(body)));
      assert.deepEqual(read.messages, overTheWire(original.messages));
      assert.partialDeepStrictEqual(read, overTheWire(original));
    });
    await fc.assert(property, SEEDED);
  });

  test(`no JSON makes the ${api} readers throw`, async () => {
    const field = fc.constantFrom(
      ..."type role content messages input output tools tool_calls function choices message delta item usage response source system contents parts candidates functionCall functionResponse".split(
        " ",
      ),
    );
    const type = fc.constantFrom(
      ..."text tool_use tool_result image reasoning function_call namespace assistant tool content_block_start response.completed".split(
        " ",
      ),
    );
    const { object } = fc.letrec<{ value: unknown; object: Record<string, unknown> }>((tie) => ({
      value: fc.oneof(
        { maxDepth: 4 },
        fc.oneof(type, fc.jsonValue({ maxDepth: 0 })),
        fc.array(tie("value"), { maxLength: 3 }),
        tie("object"),
      ),
      object: fc.dictionary(field, tie("value")),
    }));
    const property = fc.property(object, (body) => {
      assert.ok(Array.isArray(protocol.readRequest(body).messages));
      assert.ok(Array.isArray(protocol.readReply(body) ?? []));
      assert.ok(Array.isArray(protocol.streamReader().read(body)));
    });
    await fc.assert(property, SEEDED);
  });

  test(`the official ${api} client hears any reply, however its bytes are split`, async () => {
    let pieces: Buffer[] = [];
    await using unit = await unitWith(async (_, response) => {
      response.writeHead(200, { "content-type": "text/event-stream" });
      for (const piece of pieces) await new Promise((resolve) => response.write(piece, () => setImmediate(resolve)));
      response.end();
      return undefined;
    });
    const property = fc.asyncProperty(
      fc.array(words),
      fc.array(words),
      inputs,
      fc.integer({ min: 7, max: 300 }),
      async (thoughts, texts, given, size) => {
        const calls = given.map((input, index) => ({ id: `c${index}`, name: "bash", input }));
        const deltas = [
          { role: "assistant" },
          ...thoughts.map((reasoning_content) => ({ reasoning_content })),
          ...texts.map((content) => ({ content })),
          ...calls.map(({ id, name, input }, index) => ({
            tool_calls: [{ index, id, type: "function", function: { name, arguments: JSON.stringify(input) } }],
          })),
        ];
        const end = { ...chunk({}, "stop"), usage: { prompt_tokens: 7, completion_tokens: 3 } };
        const bytes = Buffer.from(eventStream([...deltas.map((delta) => chunk(delta)), end]));
        pieces = Array.from({ length: Math.ceil(bytes.length / size) }, (_, n) =>
          bytes.subarray(n * size, (n + 1) * size),
        );
        const said = { reasoning: thoughts.join(""), text: texts.join(""), calls, tokens: [7, 3] };
        assert.deepEqual(await agentOf(api, unit, true)(), said);
      },
    );
    await fc.assert(property, { ...SEEDED, numRuns: 25 });
  });
}

test("a key is redacted from a stream wherever its events divide it, and the rest is kept", async () => {
  const key = "sk-canary0123456789";
  const said = `A sk-canary0 is not ${key} or ${key}.`;
  const property = fc.property(fc.uniqueArray(fc.nat(said.length), { maxLength: 30 }), (cuts) => {
    const edges = [0, ...cuts.sort((a, b) => a - b)];
    const filter = new SplitKeyFilter([key]);
    const frames = edges.flatMap((start, index) => {
      const text = said.slice(start, edges[index + 1]);
      return filter.push({ data: JSON.stringify({ text }), events: [{ type: "text", text }] }, index === cuts.length);
    });
    const heard = frames.map(({ data }) => JSON.parse(data).text).join("");
    assert.equal(heard, "A sk-canary0 is not [redacted] or [redacted].");
  });
  await fc.assert(property, SEEDED);
});
