/** The makers' real libraries, against stand-ins for their clouds. */
import "../support/loopback-only.ts";
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { globSync, readFileSync } from "node:fs";
import { after, beforeEach, type TestContext, test } from "node:test";
import type { RemoteModel } from "../../src/catalog/models/model.ts";
import { Gateway } from "../../src/gateway/gateway.ts";
import { assetPath } from "../../src/support/paths.ts";
import { verdictFor } from "../grade/support.ts";
import { ASK_MODEL, FINISH, promptRunner, tasks } from "../support/agents.ts";
import { makeCertificates } from "../support/certificates.ts";
import { Project } from "../support/project.ts";
import { type Handler, startProvider } from "../support/provider.ts";
import { assertNowhere } from "../support/secrets.ts";
import { agentOf } from "./clients.ts";
import { awsFrame, CLIENT_SECRET, CLOUD_KEY, CloudStandIn, HOUR_MS, VERTEX_PATH } from "./cloud-stand-in.ts";
import { PROVIDERS, SAID } from "./replies.ts";
import { ASK, modelOf, openUnit, respond } from "./support.ts";

const cloud = await CloudStandIn.start();
after(() => cloud[Symbol.asyncDispose]());
for (const [name, value] of Object.entries({ ...cloud.env, CLOUD_KEY })) {
  if (value === undefined) delete process.env[name];
  else process.env[name] = value;
}

const ARN = "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/a1b2";
const at = (name: string, api: string, path: string, model = "deployed") => ({
  cloud: name,
  api,
  base_url: cloud.url + path,
  model,
  retries: 0,
});
const ENTRIES = {
  "Azure OpenAI": at("azure", "openai-chat", "/foundry/openai/v1"),
  "Azure's Responses": at("azure", "openai-responses", "/foundry/openai/v1/"),
  "Azure's dated API": at("azure", "openai-chat", "/foundry/openai/deployments/deployed?api-version=2024-10-21"),
  "Claude on Azure": at("azure", "anthropic", "/foundry/anthropic"),
  "Claude on Bedrock": at("bedrock", "anthropic", "", ARN),
  "Chat on Bedrock": at("bedrock", "openai-chat", "/openai/v1?team=a%20b&cost=(1)"),
  "Claude on Bedrock Mantle": at("bedrock", "anthropic", "/bedrock-mantle/anthropic"),
  "Responses on Bedrock Mantle": at("bedrock", "openai-responses", "/bedrock-mantle/openai/v1"),
  "Claude on Vertex": at("vertex", "anthropic", `${VERTEX_PATH}/publishers/anthropic`, "claude-haiku-4-5@20251001"),
  "Gemini on Vertex": at("vertex", "gemini", `${VERTEX_PATH}/publishers/google`, "gemini-3-flash"),
  "Chat on Vertex": at("vertex", "openai-chat", `${VERTEX_PATH}/endpoints/openapi`),
};
const ONE_OF_EACH = [ENTRIES["Azure OpenAI"], ENTRIES["Chat on Bedrock"], ENTRIES["Chat on Vertex"]];

beforeEach(() => {
  Object.assign(cloud, { tokenService: "up", model: () => "Done.", frames: (frames: Buffer[]) => frames });
  cloud.accepted.length = cloud.refused.length = 0;
});

async function unitOf(entry: object, harness?: object) {
  const held = new AsyncDisposableStack();
  const model = modelOf(entry) as RemoteModel;
  const gateway = held.use(new Gateway([model]));
  const unit = held.use(await openUnit(gateway, model, { harness }));
  return { ...unit, model, gateway, [Symbol.asyncDispose]: () => held.disposeAsync() };
}

/** Azure's library keeps its tokens for as long as the process lasts, so a test's clock never goes back. */
let skippedMs = 0;
function clockOf(context: TestContext) {
  context.mock.timers.enable({ apis: ["Date"], now: Date.now() + skippedMs });
  return (ms: number) => {
    skippedMs += ms;
    context.mock.timers.tick(ms);
  };
}

for (const [name, entry] of Object.entries(ENTRIES)) {
  test(`${name} serves a harness and a judge, by login and by key`, async () => {
    cloud.model = PROVIDERS[entry.api as keyof typeof PROVIDERS];
    for (const access of [{}, { api_key_env: "CLOUD_KEY" }]) {
      await using unit = await unitOf({ ...entry, ...access });
      for (const [api, stream] of [
        ["anthropic", true],
        ["openai-chat", false],
      ] as const) {
        const agent = agentOf(api, unit, stream);
        assert.deepEqual(await agent(), SAID);
        assert.deepEqual(await agent(["a", "b"]), SAID);
      }
      const { client } = await unit.gateway.clientFor(unit.model);
      assert.equal((await client.chat.completions.create(ASK)).choices[0]?.message.content, SAID.text);
    }
    assert.deepEqual([cloud.accepted.length, cloud.refused], [10, []]);
  });
}

test("a key among the headers takes the place of a login", async () => {
  cloud.tokenService = "down";
  await using unit = await unitOf({ ...ENTRIES["Azure OpenAI"], headers: { "API-Key": "$CLOUD_KEY" } });
  await unit.openai.chat.completions.create(ASK);
});

test("a proxy that logs in by itself gets the cloud's form of request, with no credential", async () => {
  cloud.tokenService = "down";
  await using proxy = await startProvider(PROVIDERS.anthropic);
  await using unit = await unitOf({
    ...ENTRIES["Claude on Bedrock"],
    base_url: proxy.url,
    model: "m",
    headers: { authorization: null },
  });
  await unit.openai.chat.completions.create(ASK);
  assert.deepEqual(
    proxy.requests.map(({ path, headers }) => [path, headers.authorization]),
    [["/model/m/invoke", undefined]],
  );
});

test("a signature covers the images that are streamed into the body", async () => {
  await using unit = await unitOf(ENTRIES["Chat on Bedrock"]);
  const images = [300_001, 70_000].map((size) => `data:image/png;base64,${randomBytes(size).toString("base64")}`);
  const content = images.map((url) => ({ type: "image_url" as const, image_url: { url } }));
  await unit.openai.chat.completions.create({ ...ASK, messages: [{ role: "user", content }] });
  assert.equal(unit.content.list().length, 2);
  assert.deepEqual(cloud.accepted[0]?.body.messages, [{ role: "user", content }]);
});

test("betas and fields that a cloud refuses are left out from then on, and recorded", async () => {
  cloud.model = PROVIDERS.anthropic;
  const system = [{ type: "text", text: "Be brief.", cache_control: { type: "ephemeral", scope: "global" } }];
  const betas = ["interleaved-thinking-2025-05-14", "prompt-caching-scope-2026-01-05"];
  for (const entry of [ENTRIES["Claude on Bedrock"], ENTRIES["Claude on Vertex"]]) {
    await using unit = await unitOf({ ...entry, headers: { "anthropic-beta": "own-2027-01-01" } });
    const ask = () => unit.anthropic.beta.messages.create({ ...ASK, max_tokens: 9, system, betas } as never);
    await ask();
    const refusals = cloud.refused.length;
    await ask();
    assert.equal(cloud.refused.length, refusals);
    const { body, headers } = cloud.accepted.at(-1) ?? assert.fail();
    assert.equal(`${body.anthropic_beta ?? headers["anthropic-beta"]}`, `${betas[0]},own-2027-01-01`);
    assert.deepEqual(body.system, [{ ...system[0], cache_control: { type: "ephemeral" } }]);
    assert.match(JSON.stringify(await unit.session.close()), /beta prompt-caching-scope-2026-01-05, which/);
  }
  await using unit = await unitOf({ ...ENTRIES["Claude on Bedrock"], headers: { "anthropic-beta": "mistyped" } });
  await assert.rejects(unit.openai.chat.completions.create(ASK), /invalid beta flag/);
});

test("what one unit was refused is not kept from the next", async () => {
  cloud.model = PROVIDERS.anthropic;
  await using first = await unitOf(ENTRIES["Claude on Bedrock"]);
  await first.anthropic.beta.messages.create({
    ...ASK,
    max_tokens: 9,
    betas: ["own-2027-01-01", "unknown-2027-01-01"],
  });
  assert.equal(cloud.accepted[0]?.body.anthropic_beta, undefined);
  await using second = await openUnit(first.gateway, first.model);
  await second.anthropic.beta.messages.create({ ...ASK, max_tokens: 9, betas: ["own-2027-01-01"] });
  assert.deepEqual(cloud.accepted[1]?.body.anthropic_beta, ["own-2027-01-01"]);
});

test("a harness's ids for calls are left out for a model on Vertex that takes none", async () => {
  cloud.model = PROVIDERS.gemini;
  await using unit = await unitOf({ ...ENTRIES["Gemini on Vertex"], model: "gemini-2.5-flash" });
  const agent = agentOf("gemini", unit, true);
  for (const results of [[], ["a", "b"], ["c", "d"]]) assert.deepEqual(await agent(results), SAID);
  assert.equal(cloud.refused.length, 1);
  assert.match(JSON.stringify(cloud.accepted.at(-1)?.body), /thoughtSignature.*"output":"c".*"output":"d"/);
});

test("Bedrock's faults are retried, in a stream or by a status of its own, and none is the agent's", async () => {
  const exception = awsFrame(
    { ":message-type": "exception", ":exception-type": "modelStreamErrorException" },
    { message: "Try again." },
  );
  const damaged = (frame: Buffer) => Buffer.concat([frame.subarray(0, -1), Buffer.from([~(frame.at(-1) ?? 0)])]);
  const faults: [(frames: Buffer[]) => Buffer[], RegExp][] = [
    [() => [exception], /503: Try again/],
    [(frames) => frames.map(damaged), /502: .*checksum/],
    [([first]) => [first?.subarray(0, 40) as Buffer], /502: .*Truncated/],
  ];
  cloud.model = PROVIDERS.anthropic;
  for (const [frames, message] of faults) {
    cloud.frames = frames;
    await using unit = await unitOf(ENTRIES["Claude on Bedrock"]);
    await assert.rejects(agentOf("anthropic", unit, true)());
    const { failedCall: fault } = await unit.session.close();
    assert.equal(fault?.cause, "provider");
    assert.match(fault.message, message);
  }
  const failed = { status: 424, headers: { "x-amzn-errortype": "ModelErrorException:http://internal/" } };
  const answers = [failed, "Done."];
  cloud.model = () => answers.shift();
  await using unit = await unitOf({ ...ENTRIES["Chat on Bedrock"], retries: 1 });
  await unit.openai.chat.completions.create(ASK);
  assert.equal((await unit.session.close()).traffic.retries, 1);
});

test("each cloud's embedding models answer in OpenAI's form", async () => {
  const google = ENTRIES["Gemini on Vertex"];
  await using geminiApi = await startProvider(({ path, headers, body }, response) => {
    assert.deepEqual(
      [path, headers["x-goog-api-key"]],
      ["/v1/models/gemini-embedding-2:batchEmbedContents", CLOUD_KEY],
    );
    const [{ content, outputDimensionality }] = body.requests as [
      { content: { parts: [{ text: string }] }; outputDimensionality: number },
    ];
    return respond(response, {
      embeddings: [{ values: Array(outputDimensionality).fill(content.parts[0].text.length) }],
    });
  });
  const data = [1, 3].map((length) => ({
    embedding: Buffer.from(new Float32Array([length, length]).buffer).toString("base64"),
  }));
  cloud.model = (_, response) => respond(response, { data, usage: { prompt_tokens: 6 } });
  for (const [entry, inputTokens] of [
    [ENTRIES["Azure OpenAI"], 6],
    [{ ...ENTRIES["Chat on Bedrock"], model: "amazon.titan-embed-text-v2:0" }, 6],
    [{ ...ENTRIES["Claude on Bedrock"], model: "cohere.embed-v4:0" }, null],
    [{ ...google, model: "text-embedding-005" }, 6],
    [{ ...google, model: "gemini-embedding-2" }, 6],
    [{ api: "gemini", base_url: geminiApi.url, model: "gemini-embedding-2", api_key_env: "CLOUD_KEY" }, null],
  ] as const) {
    await using unit = await unitOf(entry, { auxiliary_models: { ada: "tested" } });
    const reply = await unit.openai.embeddings.create({ model: "ada", input: ["a", "abc"], dimensions: 2 });
    assert.deepEqual(
      reply.data.map(({ embedding }) => embedding),
      [
        [1, 1],
        [3, 3],
      ],
    );
    assert.partialDeepStrictEqual((await unit.session.close()).traffic.auxiliary, { tested: { inputTokens } });
  }
});

test("a credential is shared by all calls, renewed before it expires, and used while its renewal fails", async (context) => {
  const skip = clockOf(context);
  for (const entry of ONE_OF_EACH) {
    skip(2 * HOUR_MS);
    await using unit = await unitOf(entry);
    const before = cloud.issued.length;
    const loginsAfter = async (ms: number) => {
      skip(ms);
      await Promise.all([1, 2, 3].map(() => unit.openai.chat.completions.create(ASK)));
      return cloud.issued.length - before;
    };
    assert.deepEqual([await loginsAfter(0), await loginsAfter(HOUR_MS / 2), await loginsAfter(HOUR_MS)], [1, 1, 2]);
    cloud.tokenService = "down";
    assert.equal(await loginsAfter(HOUR_MS - 120_000), 2);
    cloud.tokenService = "up";
    assert.equal(await loginsAfter(90_000), 3);
  }
  assert.deepEqual(cloud.refused, []);
});

test("a credential that is revoked is replaced unseen, and a refusal of the new one is an error", async (context) => {
  clockOf(context);
  for (const entry of ONE_OF_EACH.slice(1)) {
    cloud.model = () => "Done.";
    await using unit = await unitOf(entry);
    await unit.openai.chat.completions.create(ASK);
    cloud.revoke();
    await unit.openai.chat.completions.create(ASK);
    cloud.model = ({ headers }) => ({ status: 403, message: `${headers.credential} may not` });
    await assert.rejects(unit.openai.chat.completions.create(ASK));
    const { failedCall: fault } = await unit.session.close();
    assert.match(
      `${fault?.message}`,
      /403: (Bearer )?\[redacted\] may not\. Check that the host's credentials may call/,
    );
  }
  assert.equal(cloud.refused.length, 2);
});

test("a login that fails or hangs is the provider's error, with its remedy and without its secret", async (context) => {
  clockOf(context)(2 * HOUR_MS);
  for (const [index, entry] of ONE_OF_EACH.entries()) {
    for (const tokenService of index === 2 ? (["down", "silent"] as const) : (["down"] as const)) {
      cloud.tokenService = tokenService;
      await using unit = await unitOf({ ...entry, timeout: tokenService === "silent" ? 0.1 : 60 });
      await assert.rejects(unit.openai.chat.completions.create(ASK));
      const { failedCall: fault } = await unit.session.close();
      assert.equal(fault?.cause, "provider");
      assert.match(fault.message, /was not called: this host could not log in .*(login was refused|no answer in)/);
      assert.ok(fault.message.includes(`${["az login", "aws sso login", "gcloud auth"][index]}`), fault.message);
      assert.ok(!fault.message.includes(CLIENT_SECRET));
    }
  }
  assert.deepEqual([cloud.accepted, cloud.refused], [[], []]);
});

test("the clouds' libraries are in files of their own, which no other loads at its start", () => {
  const files = globSync("*.{js,cjs}", { cwd: assetPath("dist") });
  const textOf = (file: string) => readFileSync(assetPath("dist", file), "utf8");
  const holders = files.filter((file) =>
    /ChainedTokenCredential|AWS4-HMAC|gcp-metadata|EventStreamCodec/.test(textOf(file)),
  );
  assert.deepEqual(holders.map((file) => file.split(/\.|-[A-Z\d]{8}/)[0]).sort(), [
    "bedrock-events",
    "logins-aws",
    "logins-azure",
    "logins-google",
  ]);
  const eager = holders.filter((holder) => files.some((file) => textOf(file).includes(`from "./${holder}"`)));
  assert.deepEqual(eager, []);
});

test("the built command runs and judges on each cloud, and no credential is kept or shown", async () => {
  const echo: Handler = (request) =>
    request.body.model === "judge" ? verdictFor(request, 1) : `You sent ${request.headers.credential}.`;
  cloud.model = (request, response) =>
    (request.path.endsWith("/messages") ? PROVIDERS.anthropic : echo)(request, response);
  const [azure, bedrock, vertex] = ONE_OF_EACH;
  const judge = { ...bedrock, model: "judge", default: false };
  const streamed = ASK_MODEL.replace('"model"', '"stream": true, "model"');
  const project = new Project({
    "models.yaml": { models: { azure, bedrock, vertex, claude: ENTRIES["Claude on Bedrock"], judge }, judge: "judge" },
    ...promptRunner("openai-chat"),
    ...tasks({
      looks: {
        prompt: `{ ${streamed}; env; } | python3 -c 'print(open(0).read()[::-1])' > seen; ${FINISH}`,
        judge: { rubric: "It finishes.", weight: 0.5 },
      },
    }),
  });
  project.env = {
    ...(await cloud.azureAuthority(await makeCertificates())),
    NODE_OPTIONS: `--import=${import.meta.resolve("../support/loopback-only.ts")}`,
  };
  const outputs = [
    await project.expect(2, "run", "--allow-env", "AZURE_CLIENT_SECRET"),
    await project.expect(0, "run", "--name", "works"),
  ];
  assert.match(`${outputs[0]?.stderr}`, /AZURE_CLIENT_SECRET: it holds the key of the model "azure"/);
  const wrong = "wrong~Secret3Jp6Tb1Xc5";
  project.env.AZURE_CLIENT_SECRET = wrong;
  outputs.push(await project.expect(3, "run", "--name", "fails", "--models", "azure"));
  assert.match(`${outputs[2]?.stderr}`, /could not log in to azure .*\[redacted\].*az login/);

  assert.deepEqual(
    await project.sql(
      "SELECT run, cause = 'provider' AS blamed, score, count(*) AS n FROM units GROUP BY ALL ORDER BY run",
    ),
    [
      { run: "fails", blamed: true, score: null, n: 1 },
      { run: "works", blamed: null, score: 1, n: 4 },
    ],
  );
  assert.deepEqual(cloud.refused, []);
  const secrets = cloud.issued.flatMap(({ token, id, secret }) => [token, id, secret]);
  const stored = await assertNowhere([...secrets, CLIENT_SECRET, wrong], project, outputs);
  assert.match(stored, /You sent Bearer \[redacted\]/);
});
