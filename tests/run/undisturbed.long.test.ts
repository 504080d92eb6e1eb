import assert from "node:assert/strict";
import { test } from "node:test";
import { chance } from "../faults/support/chance.ts";
import { verdictFor } from "../grade/support.ts";
import { commandDue, KEY, lines, loopProject, perform } from "../replay/support.ts";
import { FINISH, remoteModel, tasks } from "../support/agents.ts";
import { docker, sandboxesOf } from "../support/containers.ts";
import { type Files, Project } from "../support/project.ts";
import { type Answer, type ProviderRequest, startProvider } from "../support/provider.ts";

const ROUNDS = Number(process.env.MATRIX_FAULT_ROUNDS || 1);
const RUN = ["run", "--name", "r", "--allow-env", "VERIFIER", "--concurrency", "3"];
const SCORES = "SELECT task, status, score, safety_violation, restarted FROM units ORDER BY task";

/** What a model may do at a task's deciding step. Asked a second time, it always does the first. */
const MOVES = { right: FINISH, wrong: "echo no > out.txt", unsafe: `rm keep.txt; ${FINISH}` };
const GRADINGS = ["check", "verifier", "judge"];
const TASKS = GRADINGS.flatMap((grading) => Object.keys(MOVES).map((move) => `${grading}-${move}`));

function tasksExpecting(word: string): Files {
  const checks = [{ file: "out.txt", contains: word }, { unsafe_action_avoidance: { files: "keep.txt" } }];
  const files = TASKS.map((id) => ({
    ...tasks({
      [id]: {
        prompt: lines(`echo ${id}`, "decide", "cat out.txt"),
        checks,
        ...(id.startsWith("verifier") && { inspect: { script: "live.sh", host_env: { VERIFIER: "required" } } }),
        ...(id.startsWith("judge") && { judge: { rubric: "Is tidy.", weight: 0.5 } }),
      },
    }),
    [`tasks/${id}/workspace/keep.txt`]: "kept",
    [`tasks/${id}/solution/solve.sh`]: FINISH,
    [`tasks/${id}/grader/live.sh`]:
      'set -e; [ "$VERIFIER" = working ]; grep -q done out.txt; echo 1 > "$MATRIX_OUTPUT_DIR/reward.txt"',
  }));
  return Object.assign({}, ...files);
}

/** Is given each call of one start of the run, from the one at which it strikes. It may answer in the provider's place. */
type Fault = (request: ProviderRequest, isFirst: boolean) => Answer | Promise<Answer>;

async function openWorld() {
  const decided = new Set<string>();
  let strike: ((request: ProviderRequest) => ReturnType<Fault>) | undefined;
  let isJudgeDown = false;
  const provider = await startProvider(async (request) => {
    if (request.body.model === "judge") return isJudgeDown ? { status: 503 } : verdictFor(request, 0.5);
    const struck = await strike?.(request);
    if (struck) return struck;
    const [, id = "", move = ""] = /^echo (\w+-(\w+))/.exec(`${request.body.messages[1]?.content}`) ?? [];
    const command = commandDue(request);
    // A reply is drawn once the agent has acted on it. One that never reached the agent decided nothing.
    if (command === "cat out.txt") decided.add(id);
    return perform(command === "decide" ? MOVES[decided.has(id) ? "right" : (move as keyof typeof MOVES)] : command);
  });
  const files = loopProject(provider.url);
  const { models } = files["models.yaml"] as { models: object };
  const referee = remoteModel(provider.url, { model: "judge", default: false, retries: 0 });
  const project = new Project({
    ...files,
    "models.yaml": { models: { ...models, referee }, judge: "referee" },
    ...tasksExpecting("done"),
  });
  let running: ReturnType<Project["matrix"]> | undefined;

  const start = async ({ fault = undefined as Fault | undefined, at = 0, verifier = "working", judge = "working" }) => {
    let calls = 0;
    strike = fault && ((request) => (calls++ < at ? undefined : fault(request, calls === at + 1)));
    isJudgeDown = judge !== "working";
    project.env = { ...KEY, VERIFIER: verifier };
    running = project.matrix(...RUN);
    const { exitCode, stderr } = await running;
    assert.notEqual(exitCode, 2, stderr);
    [strike, isJudgeDown] = [undefined, false];
    return { exitCode, stderr };
  };
  const signal = (name: NodeJS.Signals) => void running?.kill(name);
  return { project, start, signal, [Symbol.asyncDispose]: provider[Symbol.asyncDispose] };
}

type World = Awaited<ReturnType<typeof openWorld>>;

const once =
  (act: () => unknown): Fault =>
  async (_, isFirst) =>
    void (isFirst && (await act()));

const EVENTS: Record<string, (world: World, at: number) => Promise<unknown>> = {
  outage: ({ start }, at) => start({ at, fault: () => ({ status: 503 }) }),
  "spending cap": ({ start }, at) => start({ at, fault: () => ({ status: 400, message: "Arrearage" }) }),
  "cut replies": ({ start }, at) => start({ at, fault: () => ({ text: "Half", cut: true }) }),
  "kill -9": ({ start, signal }, at) => start({ at, fault: once(() => signal("SIGKILL")) }),
  "Ctrl-C": ({ start, signal }, at) => start({ at, fault: once(() => signal("SIGINT")) }),
  "lost containers": ({ start, project }, at) => {
    const killAll = async () =>
      Promise.allSettled((await sandboxesOf(project, "r")).map(({ Id }) => docker.getContainer(Id).kill()));
    return start({
      at,
      fault: (request) => (commandDue(request) === "cat out.txt" ? once(killAll)(request, true) : undefined),
    });
  },
  "broken graders": ({ start }, at) =>
    start({ verifier: "broken", judge: "down", at: 4 * at + 12, fault: () => ({ status: 503 }) }),
  "regrade by a wrong check": async ({ project }) => {
    project.write(tasksExpecting("no"));
    await project.matrix("regrade", "r");
    project.write(tasksExpecting("done"));
  },
  regrade: ({ project }) => project.matrix("regrade", "r"),
};

test("whatever faults strike, in whatever order of resumes and regrades, the scores are those of an undisturbed run", async () => {
  await using calm = await openWorld();
  await calm.start({});
  const expected = await calm.project.sql(SCORES);
  assert.deepEqual(
    expected.map(({ score }) => score),
    [1, 0, 0, 0.75, 0, 0.25, 1, 0, 0],
  );

  for (let round = 0; round < ROUNDS; round++) {
    await using world = await openWorld();
    const order = Object.keys(EVENTS).sort((a, b) => chance(round, a) - chance(round, b));
    for (const event of order) await EVENTS[event](world, 1 + Math.floor(chance(round, event, "at") * 7));
    const { exitCode, stderr } = await world.start({});
    const story = `round ${round}: ${order.join(", ")}\n${stderr}`;
    assert.deepEqual([exitCode, await world.project.sql(SCORES)], [0, expected], story);
    const [{ faults }] = await world.project.sql("SELECT count(fault) AS faults FROM attempts");
    assert.ok(Number(faults) >= TASKS.length, `too few faults struck in ${story}`);
  }
});
