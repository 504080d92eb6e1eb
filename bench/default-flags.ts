/**
 * A run with no flags, beside the same run at hand-set values of --concurrency. Arguments choose works by their number of
 * units. With the argument `new`, every run is its pair's first, and so starts with one unit.
 */
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { remoteModel, tasks } from "../tests/support/agents.ts";
import { Project } from "../tests/support/project.ts";
import { startProvider } from "../tests/support/provider.ts";
import { markPairs } from "../tests/support/worked-pairs.ts";
import { timed } from "./support/measure.ts";

const WORKS = [
  { units: 96, calls: 5, callMs: 2000, cpuMs: 0, handSet: [48, 96] },
  { units: 30, calls: 3, callMs: 1000, cpuMs: 0, handSet: [15, 30] },
  { units: 300, calls: 4, callMs: 5000, cpuMs: 0, handSet: [150, 300] },
  { units: 60, calls: 1, callMs: 0, cpuMs: 0, handSet: [4, 8] },
  { units: 24, calls: 4, callMs: 1000, cpuMs: 400, handSet: [8, 24] },
];

const AGENT = `
import json, os, time, urllib.request
calls, cpu_ms = map(int, open(os.environ["MATRIX_PROMPT_FILE"]).read().split())
messages = [{"role": "user", "content": "Go on."}]
for _ in range(calls):
    body = json.dumps({"model": "any", "messages": messages}).encode()
    request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, {"Content-Type": "application/json"})
    messages += [json.load(urllib.request.urlopen(request))["choices"][0]["message"], messages[0]]
    until = time.process_time() + cpu_ms / 1000
    while time.process_time() < until: pass
open("out.txt", "w").write("done")
`;

const pairs = process.argv.includes("new") ? "new" : "worked";
const chosen = process.argv.slice(2).map(Number).filter(Boolean);
const rows = [];
for (const { units, calls, callMs, cpuMs, handSet } of WORKS) {
  if (chosen.length > 0 && !chosen.includes(units)) continue;
  await using provider = await startProvider(() => sleep(callMs, "Done."));
  const project = new Project({
    "models.yaml": { models: { m: remoteModel(provider.url) } },
    "harnesses/small/harness.yaml": { run: 'python3 "$MATRIX_HARNESS_DIR/agent.py"' },
    "harnesses/small/agent.py": AGENT,
    ...tasks({ t: `${calls} ${cpuMs}` }),
  });
  await project.expect(0, "images");
  const seconds = async (...flags: string[]) => {
    await markPairs(project, pairs);
    const run = () => project.expect(0, "run", "--name", randomUUID(), "--repeats", `${units}`, ...flags);
    return (await timed(run)) / 1000;
  };
  const measured = await seconds();
  const byHand = [];
  for (const value of handSet) byHand.push(await seconds("--concurrency", `${value}`));
  const [{ lowest }] = await project.sql("SELECT min(score) AS lowest FROM units");
  if (lowest !== 1) throw new Error("some units failed, so their times mean nothing");
  rows.push({
    work: `${units} units × ${calls} calls of ${callMs} ms, then ${cpuMs} ms of CPU`,
    "no flags, s": Number(measured.toFixed(1)),
    "by hand, s": byHand.map((each, index) => `${each.toFixed(1)} at ${handSet[index]}`).join(", "),
    "÷ the best": Number((measured / Math.min(...byHand)).toFixed(2)),
  });
}
console.log(`With a stand-in provider, and a pair that ${pairs === "new" ? "is new" : "has worked before"}`);
console.table(rows);
