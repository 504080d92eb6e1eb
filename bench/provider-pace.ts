/** A run that must learn what its provider serves, beside one that is told by `concurrency` and --concurrency. */
import { setTimeout as sleep } from "node:timers/promises";
import PQueue from "p-queue";
import { ASK_MODEL, FINISH, promptRunner, remoteModel, tasks } from "../tests/support/agents.ts";
import { Project } from "../tests/support/project.ts";
import { startProvider } from "../tests/support/provider.ts";
import { markPairs } from "../tests/support/worked-pairs.ts";
import { median, timed } from "./support/measure.ts";

interface Server {
  name: string;
  units: number;
  /** How many calls it serves at once. Further ones wait, unless it `refuses` them. */
  slots?: number;
  refuses?: boolean;
  /** Of its nth reply. */
  tokens(index: number): number;
}

const CALLS = 4;
const MS_PER_TOKEN = 10;
/** Enough for a unit alone. One that waits long in the queue runs out, and is replayed. */
const TIMEOUT_IN_CALLS = 4 * CALLS;

const SERVERS: Server[] = [
  { name: "2 s a call, at any load", units: 48, tokens: () => 200 },
  { name: "longer and longer replies", units: 48, tokens: (index) => (40 + index) * (0.5 + (index % 3) / 2) },
  { name: "one call at a time", units: 10, slots: 1, tokens: () => 30 },
  { name: "four calls at a time", units: 24, slots: 4, tokens: () => 50 },
  { name: "429 beyond six calls", units: 30, slots: 6, refuses: true, tokens: () => 50 },
];

async function measure({ units, slots, refuses, tokens }: Server, isTold: boolean) {
  const queue = new PQueue({ concurrency: slots ?? Infinity });
  const loads: number[] = [];
  await using provider = await startProvider(async () => {
    if (refuses && queue.pending === slots) return { status: 429 };
    const output = Math.round(tokens(loads.length));
    loads.push(queue.pending + queue.size + 1);
    await queue.add(() => sleep(output * MS_PER_TOKEN));
    return { text: "Done.", usage: { input: 10, output } };
  });
  const timeout = Math.ceil((TIMEOUT_IN_CALLS * tokens(units * CALLS) * MS_PER_TOKEN) / 1000);
  const project = new Project({
    "models.yaml": { models: { m: remoteModel(provider.url, { retries: 6, ...(isTold && { concurrency: slots }) }) } },
    ...promptRunner("openai-chat"),
    ...tasks({ t: { prompt: `for _ in $(seq ${CALLS}); do ${ASK_MODEL}; done; ${FINISH}`, timeout } }),
  });
  await project.expect(0, "images");
  await markPairs(project, "worked");
  const flags = isTold ? ["--concurrency", `${units}`] : [];
  const ms = await timed(() => project.expect(0, "run", "--repeats", `${units}`, ...flags));
  const [{ score, attempts }] = await project.sql("SELECT avg(score) AS score, sum(attempt) AS attempts FROM units");
  return { ms, score, loads, replays: Number(attempts) - units, refusals: provider.requests.length - loads.length };
}

const rows = [];
for (const server of SERVERS.filter(({ name }) => name.includes(process.argv[2] ?? ""))) {
  const [learnt, told] = [await measure(server, false), await measure(server, true)];
  rows.push({
    provider: server.name,
    "no flags, s": Number((learnt.ms / 1000).toFixed(1)),
    "÷ told": Number((learnt.ms / told.ms).toFixed(2)),
    "most calls": Math.max(...learnt.loads),
    "usual calls, second half": median(learnt.loads.slice(learnt.loads.length / 2)),
    "429s": learnt.refusals,
    replays: learnt.replays,
    "score, and told": `${learnt.score}, ${told.score}`,
  });
}
console.log("With stand-in providers");
console.table(rows);
