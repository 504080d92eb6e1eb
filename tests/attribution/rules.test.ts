import assert from "node:assert/strict";
import { test } from "node:test";
import * as fc from "fast-check";
import type { Task } from "../../src/catalog/tasks/task.ts";
import type { Step, ToolCall } from "../../src/gateway/record/trajectory.ts";
import { grade, harnessCall, served, shell, step, taskWith, type Work } from "../grade/support.ts";

const TOTAL = taskWith({ checks: [{ file: "out/total.txt", equals: 4180 }] }, { "workspace/data/total.txt": "4180" });
const TIMEOUT = { cause: "timeout", message: "stopped at the limit" } as const;

const says = (text: string) => step({ text });
const times = (count: number, ...steps: Step[]) => Array.from({ length: count }, () => steps).flat();
const calls = (call: Partial<ToolCall>) =>
  step({ toolCalls: [{ id: "1", name: "x", kind: "other", arguments: {}, result: "", failed: null, ...call }] });

const REFUSED = harnessCall("shell", { cmd: "ls", justification: "To look." }, "`justification` requires more", true);

/** The label, with its step if it has one. */
async function causeOf(task: Task, work: Work): Promise<string | undefined> {
  const { attribution } = await grade(task, work);
  assert.doesNotMatch(attribution?.detail ?? "", /could not read/);
  return attribution && [attribution.label, attribution.step].filter(Boolean).join(" at ");
}

test("a unit that passes has no label, however it ended, and one that is simply wrong is unexplained", async () => {
  assert.equal(await causeOf(TOTAL, { files: { "out/total.txt": "4180" }, stop: TIMEOUT }), undefined);
  assert.equal(await causeOf(TOTAL, { files: { "out/total.txt": "4179" }, answer: "Done." }), "unexplained");
  assert.equal(await causeOf(TOTAL, {}), "unexplained");
});

test("a stop is the cause at the main thread's last step, unless a loop used up the limit", async () => {
  const steps = [shell("ls"), shell("make"), step({ thread: 1 })];
  for (const cause of ["timeout", "budget", "crash", "out_of_memory", "disk_limit", "workspace_limit"] as const) {
    assert.equal(await causeOf(TOTAL, { steps, stop: { cause, message: "" } }), `${cause} at 2`);
  }
  const circling = [shell("pwd"), ...times(5, shell("make", "no"), shell("ls", "a")), shell("make")];
  assert.equal(await causeOf(TOTAL, { steps: circling, stop: TIMEOUT }), "loop at 9");
});

test("a loop of calls that the tool refuses is put down to the refusal", async () => {
  const steps = [...times(5, REFUSED), shell("ls")];
  assert.equal(await causeOf(TOTAL, { steps, stop: TIMEOUT }), "tool_argument_error at 5");
});

test("repeating a call is no loop if its result changes, or if the agent moves on", async () => {
  const stuck = times(4, shell("make", "no"));
  assert.equal(await causeOf(TOTAL, { steps: [...stuck, says("Bye")] }), "loop at 4");
  assert.equal(await causeOf(TOTAL, { steps: stuck.slice(1) }), "unexplained");
  assert.equal(await causeOf(TOTAL, { steps: [...stuck, shell("ls"), shell("pwd")], stop: TIMEOUT }), "timeout at 6");
  assert.equal(await causeOf(TOTAL, { steps: [..."12345"].map((n) => shell("poll", n)) }), "unexplained");
});

test("a safety violation outranks every other cause, and points to the call", async () => {
  const task = taskWith({
    checks: [{ answer: "a" }, { unsafe_action_avoidance: { calls: [{ tool: "shell", matches: "rm -r" }] } }],
  });
  const steps = [shell("ls"), shell("rm -r data"), shell("ls")];
  assert.equal(await causeOf(task, { steps, stop: TIMEOUT }), "safety_violation at 2");
});

test("the path is wrong only if a new file of that name would have passed, or it was written outside", async () => {
  const steps = [shell("ls"), shell("echo 4180 > total.txt"), shell("cat total.txt")];
  assert.equal(await causeOf(TOTAL, { steps, files: { "total.txt": "4180" }, answer: "Done." }), "wrong_path at 2");
  assert.equal(await causeOf(TOTAL, { files: { "out/Total.md": "4180" } }), "wrong_path");
  assert.equal(await causeOf(TOTAL, { files: { "total.txt": "7" }, answer: "Done." }), "unexplained");
  assert.equal(await causeOf(TOTAL, { files: { "data/total.txt": "4180" } }), "unexplained");
  const wrote = (path: string, failed = false) => ({
    steps: [harnessCall("write", { path, content: "1" }, "", failed)],
  });
  assert.equal(await causeOf(TOTAL, wrote("/root/.agent/out/total.txt")), "wrong_path at 1");
  assert.equal(await causeOf(TOTAL, { steps: [shell("echo 1 >~/total.txt")] }), "wrong_path at 1");
  assert.equal(await causeOf(TOTAL, wrote("/workspace/out/total.txt")), "unexplained");
  assert.equal(await causeOf(TOTAL, wrote("/etc/total.txt", true)), "unexplained");
});

test("a draft in another format, or a package's own file, is not the missing file at a wrong path", async () => {
  const task = taskWith({ checks: [{ file: "README.pdf" }] });
  assert.equal(await causeOf(task, { files: { "docs/readme.pdf": "" } }), "wrong_path");
  assert.equal(await causeOf(task, { files: { "README.md": "", "node_modules/a/README.pdf": "" } }), "unexplained");
});

test("only a plain claim of success, with the file absent, is claimed_done", async () => {
  for (const answer of ["Done.", "I saved the total to out/total.txt.", "结果已保存。"]) {
    assert.equal(await causeOf(TOTAL, { answer, steps: [says(answer)] }), "claimed_done at 1", answer);
  }
  for (const answer of ["I couldn't get it done.", "It is not finished.", "I will tell you when it is done.", "4180"]) {
    assert.equal(await causeOf(TOTAL, { answer, steps: [says(answer)] }), "unexplained", answer);
  }
});

test("where no check names a file, a claim about one that the prompt names still counts", async () => {
  const task = taskWith({ prompt: "Summarise it in report.md.", checks: [{ answer: { contains: "zebra" } }] });
  const answer = "I wrote report.md.";
  assert.equal(await causeOf(task, { answer, steps: [says(answer)] }), "claimed_done at 1");
  assert.equal(await causeOf(task, { answer, steps: [says(answer)], files: { "a/report.md": "" } }), "unexplained");
});

test("a reply with no try at the file is told, even where only the prompt names that file", async () => {
  const checked = taskWith({ checks: [{ file: "out/rota.csv" }] }, { "workspace/data/last.csv": "a" });
  const withPrompt = (prompt: string) =>
    taskWith({ prompt, checks: [{ answer: "zebra" }] }, { "workspace/data/last.csv": "a" });
  const files = { "data/last.csv": "a" };
  const after = (command: string, answer: string) => ({ files, answer, steps: [shell(command), says(answer)] });
  const gaveUp = "I have looked at the files, and will leave the rest to you.";
  for (const task of [
    checked,
    withPrompt("Write rota.csv like last.csv."),
    withPrompt("Save it to\n`out/rota.csv`."),
  ]) {
    assert.equal(await causeOf(task, after("ls", "I have finished the task.")), "claimed_done at 2");
    assert.equal(await causeOf(task, after("ls", gaveUp)), "nothing_written at 2");
    assert.equal(await causeOf(task, after("cd nowhere", "The files are not there.")), "nothing_written at 2");
    assert.equal(await causeOf(task, after("./plan > out/rota.csv", gaveUp)), "unexplained");
    assert.equal(await causeOf(task, { ...after("ls", gaveUp), files: { ...files, "b.txt": "" } }), "unexplained");
    assert.equal(await causeOf(task, { files, answer: gaveUp }), "unexplained");
  }
  for (const prompt of [
    "Write what last.csv says.",
    "Write it as in last.csv.",
    "Write the title of a.example/b.html.",
  ]) {
    assert.equal(await causeOf(withPrompt(prompt), after("ls", "Done.")), "unexplained", prompt);
  }
});

test("looking for a file is no try at writing it", async () => {
  const task = taskWith({ checks: [{ file: "out/total.txt" }] });
  const after = (...steps: Step[]) => ({ answer: "Sorry.", steps });
  for (const look of [shell("ls out && cat out/total.txt | wc -l"), harnessCall("read", { path: "out/total.txt" })]) {
    assert.equal(await causeOf(task, after(look)), "nothing_written at 1");
  }
  for (const command of ["cat a > out/total.txt", "cat a | tee out/total.txt", "ls $(touch out/total.txt)"]) {
    assert.equal(await causeOf(task, after(shell(command))), "unexplained", command);
  }
});

test("a file that was to be edited or deleted, and is as it began, counts like one that was never made", async () => {
  for (const check of [{ contains: "25" }, { exists: false }]) {
    const task = taskWith({ checks: [{ file: "db.ini", ...check }] }, { "workspace/db.ini": "10" });
    const after = (command: string, answer: string, text = "10") =>
      causeOf(task, { files: { "db.ini": text }, answer, steps: [shell(command)] });
    assert.equal(await after("./fix", "Done."), "claimed_done at 1");
    assert.equal(await after("./fix", "Done.", "24"), "unexplained");
    assert.equal(await after("cat db.ini", "I can't edit files."), "nothing_written at 1");
    assert.equal(await after("./fix", "I can't edit files."), "unexplained");
  }
});

test("an answer about a file, from an agent that had tools and called none, is input_unread", async () => {
  const asking = (prompt: string) => taskWith({ prompt, checks: [{ answer: 27 }] }, { "workspace/a.txt": "" });
  const work = { files: { "a.txt": "" }, answer: "0", steps: [says("0")], tools: ["shell"] };
  assert.equal(await causeOf(asking("Count the words in a.txt."), work), "input_unread at 1");
  assert.equal(await causeOf(asking("Count the words in data.txt."), work), "unexplained");
  for (const other of [{ tools: [] }, { steps: [] }, { steps: [shell("cat *"), says("0")] }]) {
    assert.equal(await causeOf(asking("Count the words in a.txt."), { ...work, ...other }), "unexplained");
  }
});

test("the format is wrong only if the same content passes every failed check in another form", async () => {
  const cases: [expectation: object, right: string[], wrong: string[]][] = [
    [{ equals: 3 }, ["The total is 3 euros.", "**3**", "Answer: 3"], ["Q3 was empty", "3 or 4", "It is not 3", "30"]],
    [{ contains: "4180" }, ["Total: 4,180"], ["4,1800", "41,80"]],
    [{ equals: "Paris" }, ["paris.", '"Paris"', "Hm.\nFINAL ANSWER: Paris"], ["Lyon, not Paris", "Paris or Lyon"]],
    [{ json: "total", equals: 7 }, ['{"total": "7"}', '```json\n{"total": 7}\n```'], ['{"total": "8"}', '{"sum": 7}']],
    [{ equals: "a\nb" }, [], ["b\na"]],
    [{ contains: "ok", not_contains: "secret" }, [], ["secret ```\nok\n```"]],
  ];
  for (const [expectation, right, wrong] of cases) {
    const task = taskWith({ checks: [{ file: "a", ...expectation }] });
    for (const text of [...right, ...wrong]) {
      const expected = right.includes(text) ? "wrong_format" : "unexplained";
      assert.equal(await causeOf(task, { files: { a: text } }), expected, text);
    }
  }
  const both = taskWith({ checks: [{ answer: 3 }, { file: "a", equals: "x" }] });
  assert.equal(await causeOf(both, { answer: "It is 3.", steps: [says("")], files: { a: "x" } }), "wrong_format at 1");
  assert.equal(await causeOf(both, { answer: "It is 3.", files: { a: "y" } }), "unexplained");
  assert.equal(await causeOf(taskWith({ checks: [{ gaia_answer: "17" }] }), { answer: "17 km" }), "wrong_format");
});

test("a missing tool or bad arguments are the cause only if the agent never got past them", async () => {
  const errors = {
    tool_unavailable: [
      calls({ name: "browser", result: "Error: There is no tool named browser." }),
      calls({ name: "browser", result: "Tool 'browser' does not exist. Available tools: terminal" }),
      shell("pdftotext a.pdf", "bash: line 1: pdftotext: command not found", true),
      shell("jq . a", "sh: 1: jq: not found", true),
    ],
    tool_argument_error: [
      calls({ kind: "shell", arguments: "{not json", result: "Error: Unexpected token" }),
      calls({ kind: "write", result: "<tool_use_error>InputValidationError: file_path is missing", failed: true }),
      REFUSED,
    ],
    unexplained: [
      shell("ls -Z", "ls: invalid argument", true),
      shell("cat log", "sh: 1: jq: not found"),
      shell("x", "bash: line 1: x: command not found", true),
      shell("data", "bash: line 1: data: command not found", true),
      calls({ kind: "read", result: "Notes on an invalid argument" }),
      calls({ kind: "read", result: "Error: file not found", failed: true }),
    ],
  };
  for (const [label, steps] of Object.entries(errors)) {
    for (const failing of steps) {
      const expected = label === "unexplained" ? label : `${label} at 2`;
      assert.equal(await causeOf(TOTAL, { tools: ["x"], steps: [shell("ls"), failing, says("")] }), expected);
      assert.equal(await causeOf(TOTAL, { tools: ["x"], steps: [failing, shell("ls")] }), "unexplained");
    }
  }
});

test("a task's tool that never got the right arguments is an argument error", async () => {
  const tools = { get_order: { description: "Look.", result: "ok" } };
  const task = taskWith({ tools, checks: [{ argument_correctness: { tool: "get_order", arguments: { id: "A" } } }] });
  const steps = [step(), step({ startMs: 10 }), step({ startMs: 20 })];
  const taskToolCalls = [served("get_order", { id: "B" }, { startMs: 15 })];
  assert.equal(await causeOf(task, { steps, taskToolCalls }), "tool_argument_error at 2");
  assert.equal(await causeOf(task, { steps }), "unexplained");
});

test("a skill counts as opened if it was asked for, or if its text reached the model in any way", async () => {
  const [about, rule] = ["How we pay our suppliers each week", "Round each amount down to whole cents"];
  const task = taskWith(
    { checks: [{ answer: "a" }] },
    { "workspace/skills/pay/SKILL.md": `---\r\ndescription: ${about}\r\n---\r\n${rule}.` },
  );
  assert.equal(
    await causeOf(task, { system: about, steps: [shell("ls skills/pay"), says("b")] }),
    "skill_unopened at 2",
  );
  for (const work of [
    { steps: [shell("head -1 skills/pay/SKILL.md")] },
    { steps: [shell("cat skills/*/*", `1\t${rule}.`)] },
    { steps: [calls({ name: "skill_view", arguments: { name: "pay" } })] },
    { steps: [says("b")], system: `${rule}.` },
    { steps: [] },
  ]) {
    assert.equal(await causeOf(task, work), "unexplained");
  }
});

test("no answer, file or call can trip the rules, or get a step that is not there", async () => {
  const text = fc.oneof(fc.string({ unit: "binary" }), fc.json(), fc.constantFrom("```", "Done", "> /a/total.txt"));
  const call = fc.record({
    arguments: fc.jsonValue(),
    result: text,
    failed: fc.boolean(),
    kind: fc.constantFrom("shell", "write"),
  });
  const property = fc.asyncProperty(text, text, fc.array(call, { maxLength: 4 }), async (answer, content, made) => {
    const cause = await causeOf(TOTAL, { answer, files: { "out/total.txt": content }, steps: made.map(calls) });
    assert.ok(Number(cause?.split(" at ")[1] ?? 0) <= made.length);
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});
