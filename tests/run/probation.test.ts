import assert from "node:assert/strict";
import { test } from "node:test";
import type { Unit } from "../../src/plan/plan.ts";
import { Probation } from "../../src/run/schedule/probation.ts";
import type { UnitState } from "../../src/run/unit-state.ts";
import { commandDue, KEY, lines, loopProject, perform } from "../replay/support.ts";
import { ASK_MODEL, FINISH, promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { containersOf, docker, sandboxesOf, until } from "../support/containers.ts";
import { Project } from "../support/project.ts";
import { type ProviderRequest, startProvider } from "../support/provider.ts";

const followsResult = ({ body }: ProviderRequest) => body.messages.some(({ role }) => role === "tool");

async function statuses(project: Project) {
  const rows = await project.sql("SELECT concat_ws(' ', model, status) AS key, count(*) AS n FROM units GROUP BY ALL");
  return Object.fromEntries(rows.map(({ key, n }) => [key, n]));
}

/** Keeps its callers waiting until there are so many. */
function meetingOf(count: number): () => Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  let arrived = 0;
  return () => {
    if (++arrived === count) resolve();
    return promise;
  };
}

test("a wrong key costs one unit and a wrong pairing two, each is named once, and a good pair goes on", async () => {
  await using provider = await startProvider((request) => {
    const { model } = request.body;
    if (model === "locked") return { status: 401, message: "Incorrect key" };
    if (model === "picky" && followsResult(request)) return { status: 400, message: "Missing signature" };
    return perform(commandDue(request));
  });
  const entry = (model: string) => [model, remoteModel(provider.url, { model, api_key_env: "TEST_KEY" })];
  const project = new Project({
    ...loopProject(provider.url),
    "models.yaml": { models: Object.fromEntries(["good", "locked", "picky"].map(entry)) },
    ...tasks({ a: FINISH, b: FINISH, c: FINISH }),
  });
  project.env = KEY;
  const { stderr } = await project.expect(3, "run", "--concurrency", "9");
  assert.deepEqual(await statuses(project), {
    "good scored": 3,
    "locked error": 1,
    "locked pending": 2,
    "picky error": 2,
    "picky pending": 1,
  });
  const callsOf = (model: string) => provider.requests.filter(({ body }) => body.model === model).length;
  // A title, a command and an answer for each good unit.
  assert.deepEqual([callsOf("good"), callsOf("locked")], [9, 1]);
  for (const said of [
    /Incorrect key\. Check the key in TEST_KEY/g,
    /Missing signature/g,
    /no more units for locked/g,
  ]) {
    assert.equal(stderr.match(said)?.length, 1, stderr);
  }
  assert.match(stderr, /To try a remedy: matrix harness check loop --models picky/);
});

test("the others start once a tool's result is answered, and at once in the project's next run", async () => {
  let [meetsAt, meet] = [FINISH, meetingOf(3)];
  const commands: (string | undefined)[] = [];
  await using provider = await startProvider(async (request) => {
    const command = commandDue(request);
    if (request.body.tools) commands.push(command);
    if (command === meetsAt) await meet();
    return perform(command);
  });
  const task = { prompt: lines("sleep 0.5", "true", FINISH), timeout: 60 };
  const project = new Project({ ...loopProject(provider.url), ...tasks({ t: task }) });
  project.env = KEY;
  await project.expect(0, "run", "--name", "first", "--repeats", "3", "--concurrency", "3");
  assert.deepEqual(commands.slice(0, 2), ["sleep 0.5", "true"]);

  [meetsAt, meet] = ["sleep 0.5", meetingOf(3)];
  await project.expect(0, "run", "--name", "second", "--repeats", "3", "--concurrency", "3");
  assert.deepEqual(await project.sql("SELECT DISTINCT score, attempt FROM units"), [{ score: 1, attempt: 1 }]);
});

test("a harness without tools has worked once its second turn is answered, and waits for no other pair", async () => {
  const meet = meetingOf(3);
  await using provider = await startProvider(async ({ body: { messages } }) => {
    // The other harness's first unit, and the last call of two of this one's.
    if (["hello", "last"].includes(`${messages.at(-1)?.content}`)) await meet();
    return "Hi.";
  });
  const again = ASK_MODEL.replace(
    "}]",
    '}, {"role": "assistant", "content": "Hi."}, {"role": "user", "content": "on"}]',
  );
  const turns = [ASK_MODEL, again, ASK_MODEL].map((ask, turn) => ask.replace("hello", turn < 2 ? "first" : "last"));
  const project = new Project({
    "models.yaml": { models: { m: remoteModel(provider.url) } },
    ...promptRunner("openai-chat"),
    "harnesses/once/harness.yaml": { run: `${ASK_MODEL}; ${FINISH}` },
    ...tasks({ t: { prompt: lines(...turns, FINISH), timeout: 60 } }),
  });
  await project.expect(0, "run", "--repeats", "2", "--concurrency", "4");
  assert.deepEqual(await project.sql("SELECT DISTINCT score, attempt FROM units"), [{ score: 1, attempt: 1 }]);
});

test("sandboxes are readied while the first unit waits, and those that die or are not needed leave no trace", async () => {
  const seen = new Set<string>();
  // From the newest.
  const running = async () =>
    (await sandboxesOf(project, "r")).flatMap(({ State, Id }) => (State === "running" ? Id : []));
  await using provider = await startProvider(async ({ index }) => {
    if (index < 2) await until(async () => (await running()).length === 4);
    if (index === 0) return { status: 401 };
    for (const id of await running()) seen.add(id);
    if (index === 1) await docker.getContainer((await running())[0]).kill();
    return "Hi.";
  });
  const project: Project = new Project({
    "models.yaml": { models: { m: remoteModel(provider.url) } },
    ...promptRunner("openai-chat"),
    ...tasks({ t: `${ASK_MODEL}; ${FINISH}` }),
  });
  await project.expect(3, "run", "--name", "r", "--repeats", "4");
  assert.deepEqual(await project.sql("SELECT count(*) AS n FROM attempts"), [{ n: 1 }]);
  assert.deepEqual([provider.requests.length, await containersOf(project, "r")], [1, []]);

  await project.expect(0, "run", "--name", "r");
  assert.deepEqual(await project.sql("SELECT count(*) AS n FROM attempts"), [{ n: 5 }]);
  // The four, and one in place of the dead one.
  assert.deepEqual([seen.size, await containersOf(project, "r")], [5, []]);
});

/** How the tasks of each letter end. The others end well. */
const FAULTS: Record<string, object> = {
  D: { cause: "provider" },
  O: { cause: "provider" },
  H: { cause: "harness" },
  N: { cause: "harness" },
  I: { cause: "image" },
  G: { cause: "grader" },
  C: { cause: "runner", crowded: "host" },
};

/**
 * Each call starts the run once more, and gives the tasks of the units that it let start. A provider denies those with D,
 * those with N get no reply, and those with X crash.
 */
function runOf(taskIds: string): () => string {
  const [model, harness] = [{ name: "m" }, { name: "h" }];
  const units = taskIds.split(" ").map((id, index) => ({ id: `${index}`, model, harness, task: { id } }) as Unit);
  const states = new Map<string, UnitState>();
  const marks: boolean[] = [];
  const worked = { has: () => marks.at(-1) ?? false, set: (_: Unit, value: boolean) => void marks.push(value) };
  return () => {
    const started: string[] = [];
    const refusal = (_: unknown, inARow = 3) =>
      started.length >= inARow && started.slice(-inARow).every((id) => id[0] === "D") ? "denied" : undefined;
    const probation = new Probation({ refusal }, worked, states, () => {});
    for (const unit of probation.ordered(units.filter(({ id }) => !states.get(id)?.hasEvidence))) {
      if (probation.reasonAgainst(unit)) continue;
      probation.enter(unit);
      started.push(unit.task.id);
      const fault = FAULTS[unit.task.id[0]];
      const [letter] = unit.task.id;
      const replies = letter === "N" ? 0 : 1;
      const stop = letter === "X" ? { cause: "crash" } : null;
      const history = [{ fault, stop, measured: { replies, steps: replies, agentMs: 1 } }];
      const attempts = (states.get(unit.id)?.attempts ?? 0) + 1;
      const state = { history, attempts, status: fault ? "error" : "scored", hasEvidence: !fault };
      states.set(unit.id, state as unknown as UnitState);
      probation.leave(unit, state as unknown as UnitState);
    }
    return started.join(" ");
  };
}

test("a broken image or grader, a crowd and a passing outage say nothing against a pair", () => {
  for (const ids of ["I1 I2 I3 I4 C1 C2 a", "O1 O2 a O3 O4 O5 b", "G1 H1 H2 a", "N1 N1 N2 a"])
    assert.equal(runOf(ids)(), ids);
  assert.equal(runOf("O1 O2 O3 a")(), "O1 O2 O3");
});

test("what only some tasks meet holds back those, or the pair until a resume begins on another task", () => {
  assert.equal(runOf("H1 H1 H1 a a")(), "H1 a a");
  const [refused, denied] = [runOf("H1 H2 a b"), runOf("D1 D1 a b")];
  assert.deepEqual([refused(), refused()], ["H1 H2", "a H1 H2 b"]);
  assert.deepEqual([denied(), denied()], ["D1", "a D1 D1 b"]);
});

test("a crash is no proof that a pair works, but three scored units end its wait", () => {
  assert.equal(runOf("X1 X2 H1 H2 a")(), "X1 X2 H1 H2");
  assert.equal(runOf("X1 X2 X3 H1 H2 a")(), "X1 X2 X3 H1 H2 a");
});

test("a pair whose key has lapsed is new again at the next start", () => {
  const start = runOf("a D1 D2 D3");
  assert.deepEqual([start(), start(), start()], ["a D1 D2 D3", "D1", "D2"]);
});
