import assert from "node:assert/strict";
import { hash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import * as fc from "fast-check";
import { accessProblemsOf } from "../../src/catalog/models/access-fields.ts";
import { filled, secretsOf, shownAddress, shownEntry } from "../../src/catalog/models/credentials.ts";
import { mapAddress } from "../../src/catalog/models/entry-texts.ts";
import { randomWordsIn, withoutKeys } from "../../src/catalog/models/key-shapes.ts";
import { providerOf, type RemoteModel, readModels } from "../../src/catalog/models/model.ts";
import { Gateway } from "../../src/gateway/gateway.ts";
import { modelDigest } from "../../src/plan/fingerprint.ts";
import { publisherOf } from "../../src/site/publisher.ts";
import { messageOf } from "../../src/support/errors.ts";
import { ASK, remoteModel as entryAt, unitWith } from "../gateway/support.ts";
import { verdictFor } from "../grade/support.ts";
import { ASK_MODEL, FINISH, promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";
import { assertNowhere } from "../support/secrets.ts";

const BASE = "https://llm.example.test/v1";

test("headers reach the provider, and variables are filled only where the entry put them", async () => {
  process.env.TEAM_KEY = " a+b/c&d=e 12345\n";
  const key = process.env.TEAM_KEY.trim();
  const headers = {
    "X-Team": "evals",
    "x-version": 2,
    Authorization: "Bearer $TEAM_KEY",
    "x-cost": "$$5 or $$USD",
    "user-agent": "ours",
  };
  const params = { auth: { keys: ["$TEAM_KEY"] }, stop: ["$$END", "$$", "$x"], instructions: "Use $HOME." };
  await using unit = await unitWith(() => "Done.", { headers, params });
  await unit.openai.chat.completions.create({ ...ASK, user: "$TEAM_KEY" });
  assert.partialDeepStrictEqual(unit.provider.requests[0], {
    headers: {
      "x-team": "evals",
      "x-version": "2",
      authorization: `Bearer ${key}`,
      "x-cost": "$$5 or $USD",
      "user-agent": "ours",
    },
    body: { auth: { keys: [key] }, stop: ["$END", "$$", "$x"], instructions: "Use $HOME.", user: "$TEAM_KEY" },
  });

  await using bare = await unitWith(() => "Done.", { api_key_env: "TEAM_KEY", headers: { authorization: null } });
  await bare.openai.chat.completions.create(ASK);
  assert.equal(bare.provider.requests[0]?.headers.authorization, undefined);
});

test("entries without secrets keep the digests of the released version, and their settings", () => {
  const params = {
    max_tokens: 9,
    seed: 123456789,
    prompt_cache_key: "evals-of-january",
    chat_template_kwargs: { eos_token: "</s>", language_code: "en-US" },
    response_format: { schema: { $ref: "#/$defs/a", properties: { password: { type: "string" } } } },
    provider: { order: ["Llama-4-Maverick-17B-128E-Instruct-FP8"] },
  };
  const plain = entryAt(`${BASE}/?api-version=2025-04-01-preview&deployment=gpt-4o-2024-08-06&a=b%20c&d`, { params });
  assert.deepEqual(JSON.parse(JSON.stringify(shownEntry(plain))), JSON.parse(JSON.stringify(plain)));
  assert.deepEqual(secretsOf(plain), []);
  // These might be secrets, so they are not stored. They might also choose the model, so they count.
  const doubtful = entryAt(`${BASE}/3f9a8b7c6d5e4f3a2b1c?pool=westeurope`, {
    params: { lora: "a1b2c3d4e5f6a7b8c9d0" },
  });
  assert.partialDeepStrictEqual(shownEntry(doubtful), {
    base_url: `${BASE}/[redacted]?pool=[redacted]`,
    params: { lora: "[redacted]" },
  });
  assert.deepEqual([plain, doubtful].map(modelDigest), ["f4af5ec20cd627ed", "f7f25b3b1dddb882"]);
  // That of `$END`, when it was still text.
  assert.equal(modelDigest(entryAt(BASE, { params: { stop: ["$$END"] } })), "faa60e984040aad2");
});

test("a key counts in no digest, wherever and however it is written, and any other header does", () => {
  const ways = (key: string): [string, object][] => [
    [`?key=${key}`, {}],
    [`?code=${key}&subscription-key=${key}`, {}],
    ["", { params: { api_key: key, accessToken: key } }],
    ["", { headers: { Authorization: `Bearer ${key}`, "Helicone-Auth": key, cookie: `id=${key}` } }],
  ];
  const drawn = "Zq3Xv8Lm2Rt7Kp5Wn9";
  const keyed = [
    ...["hunter2", drawn, "$ANY"].flatMap(ways),
    [`?a=${drawn}`, { headers: { b: drawn }, params: { c: "sk-my-own-key" } }] as const,
  ];
  const digests = keyed.map(([query, entry]) => modelDigest(entryAt(BASE + query, entry)));
  assert.deepEqual(new Set(digests), new Set([modelDigest(entryAt(BASE))]));
  const others = ["a", "b", "a-long-value", "$A", "$B"].map((route) =>
    modelDigest(entryAt(BASE, { headers: { route } })),
  );
  assert.equal(new Set([...others, ...digests]).size, 6);
  assert.equal(providerOf(entryAt(`${BASE}?key=hunter2&v=$V`)), `${BASE}?key=[redacted]&v=$V`);
});

test("entries that differ only in what is hidden are still two providers", async () => {
  const [east, west] = ["east", "west"].map((name) =>
    entryAt(`${BASE}?pool=${name}-europe`, { concurrency: name === "east" ? 1 : 5 }, name),
  );
  await using gateway = new Gateway([east, west]);
  assert.deepEqual([gateway.limitOf(east), gateway.limitOf(west)], [1, 5]);
});

test("the site redacts an entry's variables wherever an agent found them, as it does its key", () => {
  process.env.TEAM = "an-ordinary-phrase";
  const { name, tags, ...settings } = shownEntry(entryAt(BASE, { headers: { "x-team": "$TEAM" } }));
  const { redact } = publisherOf([{ name, tags, settings, digest: "", scripted: false }], "/results", assert.fail);
  assert.equal(redact("I read an-ordinary-phrase."), "I read [redacted].");
});

test("drawn keys are told from the names of models", () => {
  const drawn = Array.from({ length: 1000 }, (_, seed) => hash("sha256", `${seed}`, "buffer"));
  const forms = [
    (bytes: Buffer) => bytes.toString("base64url"),
    (bytes: Buffer) => bytes.toString("base64"),
    (bytes: Buffer) => bytes.toString("hex", 0, 16),
    (bytes: Buffer) => bytes.toString("hex", 0, 16).replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-"),
  ];
  for (const form of forms) assert.ok(drawn.map(form).filter((key) => randomWordsIn(key)[0] === key).length >= 985);
  const names = "qwen3-30b-a3b-fp8 Qwen/Qwen3-235B-A22B-Instruct-2507-FP8 llama3-70b-q4km-v2 AZURE_GPT4O_EU2_V3_KEY1";
  assert.equal(withoutKeys(names), names);
});

test("any address keeps all but its key, to the letter, and the provider gets it whole", () => {
  const plain = fc.array(
    fc.tuple(
      fc.constantFrom("a", "b", "region"),
      fc.string({ maxLength: 7 }).filter((text) => !text.includes("$")),
    ),
  );
  const property = fc.property(plain, plain, fc.string({ minLength: 1 }), (before, after, text) => {
    const key = encodeURIComponent(text.replaceAll("$", "%"));
    const written = (pairs: string[][]) => pairs.map((pair) => pair.map(encodeURIComponent).join("="));
    const address = (value: string) => `${BASE}?${[...written(before), `key=${value}`, ...written(after)].join("&")}`;
    assert.equal(shownAddress(address(key)), address(text === "[redacted]" ? key : "[redacted]"));
    assert.equal(mapAddress(address(key), filled), address(key));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("a mistake in models.yaml is named without the key beside it", () => {
  const path = join(new Project().path, "models.yaml");
  const key = "Zq3Xv8Lm2Rt7Kp5Wn9";
  const problemsOf = (line: string) => {
    const base = line.startsWith("base_url") ? "" : `base_url: ${BASE}`;
    writeFileSync(path, `models:\n  m:\n    api: anthropic\n    model: m\n    ${base}\n    ${line}\n`);
    try {
      const { file, models } = readModels(path);
      return [...accessProblemsOf(models[0] as RemoteModel)]
        .map(({ keys, message }) => file.errorAt(keys, message))
        .join();
    } catch (error) {
      return messageOf(error);
    }
  };
  for (const [line, message] of Object.entries({
    "headers: { api-key:hunter2 }": /space after the colon/,
    "params: { api_key:hunter2 }": /space after the colon/,
    [`headers: { api-key: *${key} }`]: /alias/,
    [`api_key: |${key}`]: /Block scalar/,
    [`api_key: ${key}`]: /unknown key/,
    [`api_key_env: ${key}`]: /looks like a key/,
    [`headers: { api-key: $${key} }`]: /is not set/,
    [`headers: { api-key: "${key}\\r\\nx: y" }`]: /one line/,
    [`base_url: llm.example.test?key=${key}`]: /expected an address/,
    "base_url: https://me:hunter2@example.test/v1": /must not hold a password/,
    [`base_url: https://${key}@example.test/v1`]: /must not hold a password/,
    "base_url: https://example.test/$PROJECT": /only in its query/,
    "headers: { Host: example.test }": /set for each request/,
    "cloud: vertex": /publishers\/anthropic/,
    "base_url: http://example.test\n    cloud: azure": /unencrypted/,
  })) {
    const said = problemsOf(line);
    assert.match(said, message);
    assert.doesNotMatch(said, /hunter2|Zq3Xv8|Kp5Wn9/);
  }
});

test("no secret of an entry is stored or shown by a real run, and rotating them all lets it resume", async () => {
  let isOpen = false;
  await using provider = await startProvider((request) => {
    const { path, headers, body } = request;
    if (body.model === "judge") return verdictFor(request, 1);
    const echo = JSON.stringify([path, headers, body.extra]);
    const isDenied = body.messages[0]?.content === "later" && !isOpen;
    return isDenied ? { status: 401, message: echo } : echo.replace("an-ordinary-phrase", "");
  });
  const project = new Project({
    ...promptRunner("openai-chat"),
    ...tasks({
      first: {
        prompt: `{ ${ASK_MODEL}; ${ASK_MODEL.replace('"model"', '"stream": true, "model"')}; env; } |
          python3 -c 'print(open(0).read()[::-1])' > seen; ${FINISH}`,
        judge: { rubric: "It finishes.", weight: 0.5 },
      },
      second: `${ASK_MODEL.replace("hello", "later")}; ${FINISH}`,
    }),
  });
  const secrets = ["an-ordinary-phrase"];
  const rotate = (round: string) => {
    const next = (start: string) => secrets[secrets.push(`${start}${round}`) - 1] as string;
    const entry = remoteModel(
      `${provider.url}?api-version=1&key=${encodeURIComponent(next("query+/named-"))}&t=${next("Zq3Xv8Lm2Rt7Kp5W")}&v=$IN_QUERY`,
      {
        headers: {
          "x-api-key": next("header-named-"),
          "x-a": next("Hd4Gs9Fb1Nc6Jy2U"),
          "x-b": "Bearer $IN_HEADER",
          "x-c": secrets[0],
        },
        params: { extra: { api_key: next("params-named-"), list: [next("sk-params-"), "$IN_PARAMS"] } },
      },
    );
    project.write({
      "models.yaml": { models: { m: entry, j: { ...entry, model: "judge", default: false } }, judge: "j" },
    });
    project.env = { IN_QUERY: next("in&query="), IN_HEADER: next("in-header-"), IN_PARAMS: next("in-params-") };
    project.env.COPY = `postgres://me:${secrets.at(-5)}@db`;
  };
  rotate("january");

  const { IN_HEADER = "" } = project.env;
  project.env.IN_HEADER = "";
  const outputs = [await project.expect(2, "run")];
  assert.match(`${outputs[0]?.stderr}`, /models\.yaml:\d+:\d+: models\.m\.headers\.x-b: IN_HEADER is not set/);
  project.env.IN_HEADER = IN_HEADER;
  outputs.push(await project.expect(2, "run", "--allow-env", "IN_QUERY,COPY"));
  assert.equal(outputs[1]?.stderr.match(/holds the key of the model/g)?.length, 2);
  assert.equal(provider.requests.length, 0);

  outputs.push(await project.expect(3, "run", "--concurrency", "1"));
  assert.match(
    `${outputs[2]?.stderr}`,
    /\/v1\?api-version=1&key=\[redacted\]&t=\[redacted\]&v=\$IN_QUERY failed with 401/,
  );
  const sent = JSON.stringify(provider.requests.map(({ path, ...rest }) => [decodeURIComponent(path), rest]));
  for (const secret of secrets) assert.ok(sent.includes(secret), secret);

  rotate("february");
  isOpen = true;
  const before = provider.requests.length;
  outputs.push(await project.expect(0, "run"));
  assert.equal(provider.requests.length, before + 1);
  const units = await project.sql("SELECT unit, score FROM units ORDER BY task");
  assert.deepEqual(
    units.map(({ score }) => score),
    [1, 1],
  );
  const commands = [
    ["replay", `${units[0]?.unit}`],
    ["run", "--dry-run"],
    ["site", "--with-answers"],
    ["export", "atif"],
  ];
  outputs.push(...(await Promise.all(commands.map((command) => project.expect(0, ...command)))));
  assert.doesNotMatch(`${outputs[4]?.stderr}`, /has changed/);
  await assertNowhere(secrets, project, outputs);
});
