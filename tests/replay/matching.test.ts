import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import { CHAT } from "../../src/gateway/protocols/chat/index.ts";
import type { Exchange } from "../../src/gateway/record/exchanges.ts";
import { Matcher } from "../../src/gateway/replay/matcher.ts";
import { questionOf } from "../../src/gateway/replay/question.ts";
import { recordedCalls } from "../../src/gateway/replay/recorded-calls.ts";
import { differenceBetween } from "../../src/gateway/replay/volatile.ts";
import { functionTool } from "../gateway/support.ts";

const SEEDED = { seed: 7, numRuns: 100 };
const SORTER = { taskPrompt: "task", isAuxiliary: () => false };

const word = (characters: string, length: number) =>
  fc.string({ unit: fc.constantFrom(...characters), minLength: length, maxLength: length });
const hex = (length: number) => word("0123456789abcdef", length).filter((text) => /\D/.test(text));
const LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

/** All that a machine prints differently each time, in the forms that common tools give it. */
const noise = fc
  .record({
    at: fc.date({ min: new Date("2024-01-01"), max: new Date("2035-01-01"), noInvalidDate: true }),
    id: fc.uuid(),
    temporary: word(LETTERS, 10),
    host: hex(12),
    commit: hex(7),
    number: fc.integer({ min: 1, max: 99_999 }),
  })
  .map(({ at, id, temporary, host, commit, number }) => {
    const [weekday, day, month, year, clock] = at.toUTCString().replace(",", "").split(" ");
    return [
      `Today is ${at.toDateString()}, or ${at.toLocaleDateString("en-US", { dateStyle: "full" })}.`,
      `${at.toISOString()} INFO started at ${at.getTime()} (${at.toUTCString()})`,
      `${weekday} ${month} ${`${Number(day)}`.padStart(2)} ${clock} UTC ${year}`,
      `-rw-r--r-- 1 root root 120 ${month} ${`${Number(day)}`.padStart(2)} ${clock?.slice(0, 5)} notes.txt`,
      `request ${id} wrote /tmp/tmp.${temporary} on root@${host}`,
      `[main ${commit}] Add notes`,
      `3 passed in ${number / 100}s, pid ${number}, PGID: ${number}, {"duration_ms": ${number}}`,
    ].join("\n");
  });

test("dates, times, temporary names and ids are no difference", async () => {
  await fc.assert(
    fc.property(noise, noise, (before, now) => assert.equal(differenceBetween(before, now), undefined)),
    SEEDED,
  );
  assert.equal(differenceBetween("commit 3fa9c2d", "commit 4817203"), undefined);
  assert.equal(differenceBetween("./a/x.py\n./b/y.py\n", "./b/y.py\n./a/x.py\n"), undefined);
});

test("any other change is one, even among them", async () => {
  const checksum = (digit: string) => `${`a${digit}`.repeat(32)}  report.pdf`;
  const changes = fc.constantFrom(
    ["total: 4821", "total: 4822"],
    ["total: 48210000", "total: 48220000"],
    ["3 passed in 0.2s", "2 passed in 0.2s"],
    ["exit code 0", "exit code 1"],
    ["price 10.50", "price 10.75"],
    ["alice\nbob", "bob\nalice"],
    ["./a.txt\n./b.txt", "./a.txt"],
    ["/tmp/report.csv", "/tmp/result.csv"],
    ["ok", ""],
    [checksum("1"), checksum("2")],
  );
  await fc.assert(
    fc.property(noise, noise, changes, (before, now, [was, is]) => {
      assert.ok(differenceBetween(`${before}\n${was}\n${before}`, `${now}\n${is}\n${now}`));
    }),
    SEEDED,
  );
  assert.deepEqual(differenceBetween("1:05\nrows: 3\nend", "2:17\nrows: 4\nend"), {
    recorded: "rows: 3",
    now: "rows: 4",
  });
});

/** Few commands and results, so that threads and steps often look alike. */
const threads = fc.array(
  fc.array(fc.record({ command: fc.constantFrom("ls", "make"), result: fc.constantFrom("busy", "ready") }), {
    minLength: 1,
    maxLength: 5,
  }),
  { minLength: 1, maxLength: 4 },
);
type Threads = typeof threads extends fc.Arbitrary<infer Value> ? Value : never;
const schedule = fc.array(fc.nat(), { minLength: 20, maxLength: 20 });

/** The calls of parallel threads, interleaved as `picks` says. */
function callsOf(all: Threads, picks: number[], stamp: string) {
  const queues = all.map((steps, thread) => {
    const messages: object[] = [
      { role: "system", content: stamp },
      { role: "user", content: `Do part ${thread}.` },
    ];
    return steps.map(({ command, result }, position) => {
      const request = { messages: [...messages], tools: [functionTool("bash")] };
      const id = `call_${thread}_${position}`;
      const call = { id, type: "function", function: { name: "bash", arguments: JSON.stringify({ command }) } };
      const message = { role: "assistant", tool_calls: [call] };
      messages.push(message, { role: "tool", tool_call_id: id, content: `${stamp}\n${result}` });
      return { request, response: JSON.stringify({ choices: [{ message, finish_reason: "tool_calls" }] }) };
    });
  });
  return picks.flatMap((pick) => {
    const waiting = queues.filter((queue) => queue.length > 0);
    return waiting[pick % waiting.length]?.shift() ?? [];
  });
}

function replay(recorded: ReturnType<typeof callsOf>, asked: ReturnType<typeof callsOf>) {
  const common = { thread: null, path: CHAT.path, model: "m", startMs: 0, durationMs: 0, status: 200, failures: [] };
  const calls = recordedCalls(
    recorded.map((call, index): Exchange => ({ ...common, ...call, call: index + 1 })),
    SORTER,
  );
  const matcher = new Matcher(calls, new Set(calls));
  return asked.map(({ request }) => {
    const match = matcher.find(questionOf(request, CHAT.readRequest(request), SORTER));
    assert.ok(match);
    matcher.use(match.call);
    return match;
  });
}

test("each call gets its own thread's reply, however the threads interleave and whatever the date", async () => {
  await fc.assert(
    fc.property(threads, schedule, schedule, noise, noise, (all, then, now, oldStamp, newStamp) => {
      const asked = callsOf(all, now, newStamp);
      const matches = replay(callsOf(all, then, oldStamp), asked);
      assert.deepEqual(
        matches.map(({ call, divergences }) => [call.exchange.response, divergences]),
        asked.map(({ response }) => [response, []]),
      );
    }),
    SEEDED,
  );
});

test("one changed result is reported at the step that called the tool, and shifts no reply", async () => {
  await fc.assert(
    fc.property(threads, schedule, schedule, noise, noise, (all, then, now, oldStamp, newStamp) => {
      const [[first, ...later] = [], ...others] = all;
      fc.pre(first !== undefined && later.length > 0);
      const changed = [[{ ...first, result: first.result === "busy" ? "ready" : "busy" }, ...later], ...others];
      const recorded = callsOf(all, then, oldStamp);
      const asked = callsOf(changed as Threads, now, newStamp);
      const matches = replay(recorded, asked);
      assert.deepEqual(
        matches.map(({ call }) => call.exchange.response),
        asked.map(({ response }) => response),
      );
      assert.deepEqual(
        matches.flatMap(({ divergences }) => divergences.map(({ step, recorded }) => [step, recorded])),
        [[recorded.findIndex(({ response }) => response.includes("call_0_0")) + 1, first.result]],
      );
    }),
    SEEDED,
  );
});
