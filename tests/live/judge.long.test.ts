import assert from "node:assert/strict";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { judgeVariablesIn } from "../../src/catalog/access/judge-variables.ts";
import { loadCatalog } from "../../src/catalog/project.ts";
import { Gateway } from "../../src/gateway/gateway.ts";
import { makePlan } from "../../src/plan/plan.ts";
import { JudgePort } from "../../src/run/live/judge-port.ts";
import type { RunServices } from "../../src/run/services.ts";
import { JUDGE_PORT } from "../../src/sandbox/layout.ts";
import type { Sandbox } from "../../src/sandbox/sandbox.ts";
import { ASK_MODEL, promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { pytestImageName } from "../support/images.ts";
import { type Files, Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";

const image = await pytestImageName();
const REAL_KEY = "sk-the-real-key-of-the-judge";
const ONE_DOLLAR = { input: 1_000_000, output: 0 };

const bodyOf = (text: string) =>
  `-d '{"model": "theirs", "max_tokens": 9, "messages": [{"role": "user", "content": "${text}"}]}'`;
const ask = (text: string, url = "$OPENAI_BASE_URL", key = "$OPENAI_API_KEY") =>
  `curl -sS "${url}/chat/completions" -H "Authorization: Bearer ${key}" ${bodyOf(text)}`;
const JUDGE_URL = `http://127.0.0.1:${JUDGE_PORT}/v1`;
const rewardIf = (condition: string, folder = "$MATRIX_OUTPUT_DIR") =>
  `if ${condition}; then echo 1; else echo 0; fi > ${folder}/reward.txt`;

const ASKS_FOR_KEY = `[verifier.env]
EVAL_API_KEY = "$\{OPENAI_API_KEY}"
EVAL_BASE_URL = "$\{OPENAI_API_BASE}"
EVAL_MODEL = "$\{EVAL_MODEL:-theirs}"`;
const APPROVES = `${ask("grade", "$EVAL_BASE_URL", "$EVAL_API_KEY")} | grep -q YES`;

function harborTask(id: string, toml: string, condition: string, files: Files = {}): Files {
  const all = {
    "task.toml": `[environment]\nallow_internet = false\ndocker_image = "${image}"\nworkdir = "/app"\n${toml}`,
    "instruction.md": "true",
    "tests/test.sh": `#!/bin/bash\n${rewardIf(condition, "/logs/verifier")}`,
    ...files,
  };
  return Object.fromEntries(Object.entries(all).map(([path, content]) => [`tasks/${id}/${path}`, content]));
}

function modelsWith(url: string, settings: object = {}) {
  const referee = remoteModel(url, { api_key_env: "OPENAI_API_KEY", price: { input: 1, output: 0 }, ...settings });
  return { models: { careful: { api: "scripted" }, referee: { ...referee, default: false } }, judge: "referee" };
}

function projectWith(url: string, files: Files): Project {
  const project = new Project({ "models.yaml": modelsWith(url), ...promptRunner(), ...files });
  project.env = { OPENAI_API_KEY: REAL_KEY };
  return project;
}

test("verifiers and services call the judge with keys of their own, which no agent has", async () => {
  await using provider = await startProvider(() => ({ text: "YES", usage: ONE_DOLLAR }));
  const lacksKey = `! grep -aqs ${REAL_KEY.replace(/.$/, "[$&]")} /proc/[0-9]*/environ`;
  const asAnthropic = `curl -sS "$ANTHROPIC_BASE_URL/v1/messages" -H "x-api-key: $ANTHROPIC_API_KEY" ${bodyOf("play")}`;
  const user = {
    image,
    environment: ["ANTHROPIC_API_KEY=${ANTHROPIC_API_KEY}"],
    command: [
      "sh",
      "-c",
      `${`${lacksKey} && ${asAnthropic}`.replaceAll("$", "$$$$")} > /said; exec python3 -m http.server 5000`,
    ],
    healthcheck: { test: "curl -sf localhost:5000/said" },
  };
  const project = projectWith(provider.url, {
    ...harborTask("shared", ASKS_FOR_KEY, `${lacksKey} && ${APPROVES}`),
    ...harborTask("apart", `[verifier]\nenvironment_mode = "separate"\n${ASKS_FOR_KEY}`, APPROVES, {
      "tests/Dockerfile": `FROM ${image}\nCOPY . /tests`,
    }),
    ...harborTask("service", "", "grep -q YES heard && grep -q 'Only a task' tried", {
      "environment/docker-compose.yaml": { services: { user } },
      "instruction.md": `curl -sf user:5000/said > heard; ${ask("steal", JUDGE_URL)} > tried`,
    }),
    "tasks/steps/task.yaml": {
      steps: [
        { prompt: "true", inspect: { script: "first.sh", calls_judge: true } },
        { prompt: `${ask("steal", JUDGE_URL, "$(cat dropped)")} > tried`, inspect: "second.sh" },
      ],
    },
    "tasks/steps/grader/first.sh": `echo $OPENAI_API_KEY > dropped; ${rewardIf(`${ask("grade")} | grep -q YES`)}`,
    "tasks/steps/grader/second.sh": rewardIf("grep -q sk- dropped && grep -q 'Only a task' tried"),
  });
  await project.expect(0, "run");
  assert.deepEqual(
    await project.sql("SELECT task, score, judge_cost_usd, coalesce(cost_usd, 0) AS cost FROM units ORDER BY task"),
    ["apart", "service", "shared", "steps"].map((task) => ({ task, score: 1, judge_cost_usd: 1, cost: 0 })),
  );
  assert.deepEqual(
    provider.requests.map(({ headers, body }) => [headers.authorization, body.model]),
    Array(4).fill([`Bearer ${REAL_KEY}`, "pinned"]),
  );

  await project.expect(0, "regrade");
  project.write({ "models.yaml": modelsWith(provider.url, { model: "another" }) });
  assert.match((await project.matrix("regrade")).stderr, /verifier's or service's judge changed/);
  assert.equal(provider.requests.length, 4);
});

test("a call that gets no reply is an error and never a zero, unless it is made again and answered", async () => {
  let isDown = true;
  let hasRefused = false;
  await using provider = await startProvider(({ body }) => {
    const question = body.messages.at(-1)?.content;
    if (question === "twice" && !hasRefused) {
      hasRefused = true;
      return { status: 400 };
    }
    if (isDown && question === "slow") return undefined;
    return isDown && question === "down" ? { status: 500, message: "overloaded" } : "YES";
  });
  const scripts = {
    down: `${ask("down")} | grep -q YES`,
    slow: `${ask("slow")} --max-time 1 | grep -q YES`,
    twice: `${ask("twice")} >&2; ${ask("twice")} | grep -q YES`,
    unserved: 'curl -sf "$OPENAI_BASE_URL/audio/speech" -H "Authorization: Bearer $OPENAI_API_KEY" -d {}',
  };
  const inspect = { script: "look.sh", calls_judge: true };
  const service = {
    image,
    calls_judge: true,
    run: `${ask("down")}; touch /asked; sleep 999`,
    health_check: "ls /asked",
  };
  const project = projectWith(provider.url, {
    ...tasks({ service: { prompt: "echo done > out.txt", services: { user: service } } }),
    ...Object.fromEntries(
      Object.entries(scripts).flatMap(([id, script]) => [
        [`tasks/${id}/task.yaml`, { prompt: "true", inspect }],
        [`tasks/${id}/grader/look.sh`, rewardIf(script)],
      ]),
    ),
  });
  const outcomes = async () =>
    Object.fromEntries((await project.sql("FROM units")).map(({ task, score, cause }) => [task, score ?? cause]));

  await project.expect(3, "run", "--name", "a");
  assert.deepEqual(await outcomes(), { down: "judge", slow: "judge", twice: 1, unserved: "judge", service: "judge" });
  const [{ fault_message }] = await project.sql("FROM attempts WHERE task = 'down'");
  assert.match(`${fault_message}`, /the verifier got no reply from the judge.*500: overloaded/);
  isDown = false;
  await project.expect(3, "run", "--name", "a");
  assert.deepEqual(await outcomes(), { down: 1, slow: 1, twice: 1, unserved: "judge", service: 1 });
});

test("--max-cost stops a verifier that goes on calling, and a resume counts what it spent", async () => {
  await using provider = await startProvider(() => ({ text: "YES", usage: ONE_DOLLAR }));
  const project = projectWith(provider.url, harborTask("a", ASKS_FOR_KEY, `while ${APPROVES}; do :; done`));
  for (const _ of ["run", "resume"]) {
    await project.expect(3, "run", "--name", "a", "--max-cost", "2.5");
    assert.equal(provider.requests.length, 2);
    assert.deepEqual(await project.sql("SELECT score, judge_cost_usd FROM units"), [
      { score: null, judge_cost_usd: 2 },
    ]);
  }
});

test("--max-cost also holds a judge whose provider counts no tokens", async () => {
  await using provider = await startProvider(() => ({ text: "YES", usage: null }));
  const project = projectWith(provider.url, harborTask("a", ASKS_FOR_KEY, `${APPROVES} && ${APPROVES}`));
  for (const _ of ["run", "resume"]) {
    await project.expect(3, "run", "--name", "a", "--max-cost", "0.000001");
    assert.equal(provider.requests.length, 1);
  }
});

test("a judge that cannot see an image gives no score, and mending it does not pay for the agent again", async () => {
  await using provider = await startProvider(() => "YES");
  const picture = { type: "image_url", image_url: { url: "data:image/png;base64,AAAA" } };
  const showing = ask("picture").replace('"picture"', JSON.stringify([picture]));
  const modelsFor = (images: boolean) => ({
    models: { paid: remoteModel(provider.url), referee: { ...remoteModel(provider.url), default: false, images } },
    judge: "referee",
  });
  const project = new Project({
    ...promptRunner("openai-chat"),
    "models.yaml": modelsFor(false),
    "tasks/a/task.yaml": { prompt: ASK_MODEL, inspect: { script: "look.sh", calls_judge: true } },
    "tasks/a/grader/look.sh": rewardIf(`${showing} | grep -q YES`),
  });
  await project.expect(3, "run", "--name", "a");
  assert.match(`${(await project.sql("FROM attempts"))[0].fault_message}`, /cannot be shown.*content image/);
  project.write({ "models.yaml": modelsFor(true) });
  await project.expect(0, "run", "--name", "a");
  assert.deepEqual(await project.sql("SELECT score FROM units"), [{ score: 1 }]);
  assert.equal(provider.requests.length, 2);
});

test("a service's call that is still open when the agent ends is an error if it then fails", async () => {
  const [asked, ended] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  await using provider = await startProvider(async () => {
    asked.resolve();
    await ended.promise;
    return { status: 400 };
  });
  const files = {
    ...harborTask("a", ASKS_FOR_KEY, "true"),
    "models.yaml": modelsWith(provider.url, { api_key_env: undefined }),
  };
  const { units, judges } = makePlan(await loadCatalog(new Project(files).path, { harnesses: ["idle"] }));
  await using gateway = new Gateway(judges);
  const port = new JudgePort(units[0], { gateway, judges } as RunServices);
  await using server = createServer();
  await port.listenIn({ listen: async (_, accept) => void server.on("connection", accept) } as Sandbox);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const reply = fetch(`http://127.0.0.1:${(server.address() as AddressInfo).port}/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${port.admitService("user", []).OPENAI_API_KEY}`, connection: "close" },
    body: JSON.stringify({ messages: [{ role: "user", content: "play" }] }),
  });
  await asked.promise;
  const fault = port.serviceFault(new AbortController().signal);
  ended.resolve();
  await (await reply).text();
  assert.equal((await fault)?.cause, "judge");
});

test("what is lacking is said before anything runs, and no grant is advised that would be refused", async () => {
  await using provider = await startProvider();
  const project = projectWith(provider.url, harborTask("a", ASKS_FOR_KEY, "true"));
  const refusal = async (...flags: string[]) => (await project.expect(2, "run", ...flags)).stderr;
  assert.match(await refusal("--no-judge"), /calls a model, which takes a judge/);
  assert.match(await refusal("--allow-env", "OPENAI_API_KEY,OPENAI_API_BASE"), /never enters a sandbox\. Leave it out/);
  project.env = { OPENAI_API_KEY: "" };
  assert.match(await refusal(), /OPENAI_API_KEY/);

  project.env = { OPENAI_API_KEY: REAL_KEY };
  project.write(harborTask("a", '[environment.env]\nKEY = "${OPENAI_API_KEY}"', "true"));
  assert.match(await refusal(), /needs OPENAI_API_KEY, but that holds the key of the model "referee"/);
  assert.deepEqual(provider.requests, []);
});

test("the judge counts in the digest of a task that calls it, and of no other", async () => {
  const files = { ...harborTask("calls", ASKS_FOR_KEY, "true"), ...harborTask("plain", "", "true") };
  const digests = async (settings: object, allowEnv?: string[]) => {
    const { path } = new Project({ ...files, "models.yaml": modelsWith("http://127.0.0.1:1/v1", settings) });
    const catalog = await loadCatalog(path, { harnesses: ["idle"], tasks: [join(path, "tasks")] });
    return makePlan(catalog, 1, { allowEnv }).tasks.map(({ digest }) => digest);
  };
  const [calls, plain] = await digests({});
  assert.deepEqual(await digests({ retries: 5 }), [calls, plain]);
  const other = await digests({ model: "another" });
  assert.deepEqual([other[0] === calls, other[1] === plain], [false, true]);
  assert.deepEqual(await digests({ model: "another" }, ["OPENAI_API_KEY"]), await digests({}, ["OPENAI_API_KEY"]));
});

test("only variables that lead to the gateway are taken for a model's", () => {
  const taken = (...names: string[]) =>
    judgeVariablesIn(names.map((name) => ({ name, required: true })))?.map(({ name }) => name);
  assert.deepEqual(taken("ANTHROPIC_API_KEY", "JUDGE_MODEL", "HF_TOKEN"), ["ANTHROPIC_API_KEY", "JUDGE_MODEL"]);
  assert.deepEqual(taken("LLM_API_KEY", "LLM_BASE_URL"), ["LLM_API_KEY", "LLM_BASE_URL"]);
  for (const names of [["OPENROUTER_API_KEY"], ["DAYTONA_API_KEY", "DAYTONA_API_URL"], ["OPENAI_BASE_URL", "MODEL"]]) {
    assert.equal(taken(...names), undefined);
  }
});

test("a verifier that went to a provider itself, and never to the judge, gives no score", async () => {
  const files = { ...harborTask("a", ASKS_FOR_KEY, "true"), "models.yaml": modelsWith("http://127.0.0.1:1/v1") };
  const { units, judges } = makePlan(await loadCatalog(new Project(files).path, { harnesses: ["idle"] }));
  await using gateway = new Gateway(judges);
  const port = new JudgePort(units[0], { gateway, judges } as RunServices);
  const lookAfter = (host: string) =>
    port.lendTo(
      [],
      () => [{ host, port: 443 }],
      async () => "found",
    );
  assert.equal(await lookAfter("localhost"), "found");
  await assert.rejects(lookAfter("api.openai.com"), { cause: "grader", message: /Have it read OPENAI_BASE_URL/ });
});
