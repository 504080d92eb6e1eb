import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { buffer, text } from "node:stream/consumers";
import { test } from "node:test";
import * as fc from "fast-check";
import type { RemoteModel } from "../../src/catalog/models/model.ts";
import { failureOf } from "../../src/gateway/calls/call-failure.ts";
import { Redactor } from "../../src/gateway/record/redactor.ts";
import { KEPT_OUTPUT_BYTES } from "../../src/guest/protocol.ts";
import { runReadOnly } from "../../src/results/read-only-query.ts";
import { TABLE_NAMES } from "../../src/results/tables/views.ts";
import { ASK_MODEL, FINISH, promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { containersOf, docker, until } from "../support/containers.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";
import { unpacked } from "../support/stored.ts";

const KEY = "sk-Kq7/vXe9+Jd2&Lw5Tb8";
const TOKEN = "tok-Zr4/Hm6+Pc1&Gy3Ns0";
const GRADERS = "grd-Wf5/Bu8+Ea2&Dk7Vx9";
const PASSWORD = "pwd-Qj3Mh9Rt6Yc4Uo1";
const base64 = (value: string) => Buffer.from(value).toString("base64");

/** Any eight characters in a row, as they are or in an encoding, show a leak. */
const FRAGMENTS = [KEY, TOKEN, GRADERS, PASSWORD]
  .flatMap((secret) => [secret, secret.toLowerCase(), encodeURIComponent(secret), base64(secret).slice(0, -4)])
  .flatMap((form) => Array.from({ length: form.length - 7 }, (_, start) => form.slice(start, start + 8)));

function assertClean(place: string, content: string | Buffer): void {
  assert.equal(
    FRAGMENTS.find((fragment) => content.includes(fragment)),
    undefined,
    place,
  );
}

const SPILL = `printf %s "$TOKEN" | base64; python3 -c 'import os, urllib.parse as u; print(u.quote(os.environ["TOKEN"]))'; echo "$TOKEN"`;
const ask = (word: string, stream = false) =>
  ASK_MODEL.replace("hello", word).replace('"model"', `"stream": ${stream}, "model"`);

test("no key enters a sandbox, and no secret is kept or shown anywhere, whoever repeats it", async () => {
  const released = Promise.withResolvers<void>();
  await using provider = await startProvider(async ({ body, headers }) => {
    const key = headers.authorization?.slice("Bearer ".length) ?? "";
    const echo = `Your key: ${key}, ${base64(key)} or ${encodeURIComponent(key)}.`;
    const word = body.messages[0]?.content;
    if (word === "wait") await released.promise;
    if (word === "reject" || word === "deny") return { status: word === "deny" ? 401 : 400, message: echo };
    return { text: echo, reasoning: echo, toolCalls: [{ name: "note", arguments: { echo } }] };
  });
  const granted = { host_env: { TOKEN: "required" } };
  const project = new Project({
    "models.yaml": {
      models: {
        remote: remoteModel(provider.url, { api_key_env: "KEY" }),
        other: remoteModel(provider.url, { api_key_env: "KEY", default: false }),
      },
    },
    ...promptRunner("openai-chat"),
    ...tasks({
      // What it saves of its sandbox is reversed, so that no redaction could hide a key that had got in.
      looks: `{ ${ask("wait")}; ${ask("whole")}; ${ask("streamed", true)}; ${ask("reject")}; ${ask("reject, reworded")}; env; cat /proc/*/environ /proc/*/cmdline; } |
        python3 -c 'import sys; sys.stdout.buffer.write(sys.stdin.buffer.read()[::-1])' > seen; ${FINISH}`,
      spills: {
        ...granted,
        prompt: `{ ${SPILL}; } | tee spilt "$MATRIX_ANSWER_FILE" >&2; ${FINISH}
          head -c ${KEPT_OUTPUT_BYTES / 2 - 12} /dev/zero | tr '\\0' x; echo "$TOKEN"; head -c ${KEPT_OUTPUT_BYTES} /dev/zero | tr '\\0' x
          echo "$TOKEN"; head -c ${KEPT_OUTPUT_BYTES / 2 - 12} /dev/zero | tr '\\0' x; ${ask(`'"$TOKEN"'`)} >&2`,
      },
      "set-up": { ...granted, prompt: FINISH, setup: `echo "$TOKEN"; seq 1000 | head -c 1400; ${SPILL}; exit 1` },
      inspected: {
        steps: [
          { prompt: FINISH, inspect: { script: "look.sh", host_env: { GRADERS: "required" } } },
          { prompt: `cat left; ${ask("whole")}` },
        ],
      },
      built: FINISH,
    }),
    "tasks/inspected/grader/look.sh": 'echo "$GRADERS" | tee left; echo 1 > "$MATRIX_OUTPUT_DIR/reward.txt"',
    "tasks/built/image/Dockerfile": `ARG MATRIX_BASE_IMAGE\nFROM $MATRIX_BASE_IMAGE\nARG HTTPS_PROXY KEY TOKEN\nRUN env > /built-with # ${Date.now()}`,
    "denied/task.yaml": { prompt: ask("deny"), checks: [{ file: "out.txt" }] },
  });
  project.env = { KEY, TOKEN, GRADERS, HTTPS_PROXY: `http://me:${PASSWORD}@127.0.0.1:9`, MATRIX_TRUST_BUILDS: "" };

  const since = Math.floor(Date.now() / 1000);
  const running = project.expect(3, "run", "--name", "r", "--allow-env", "TOKEN,GRADERS", "--concurrency", "5");
  await Promise.race([
    running,
    until(() => provider.requests.some(({ body }) => body.messages[0]?.content === "wait")),
  ]);
  const inspected = await Promise.allSettled(
    (await containersOf(project, "r")).map(({ Id }) => docker.getContainer(Id).inspect()),
  );
  released.resolve();
  assert.match(JSON.stringify(inspected), /matrix\.owner/);
  assertClean("the engine's record of the containers", JSON.stringify(inspected));

  const commands = [
    await running,
    await project.expect(3, "run", "--name", "denied", "--tasks", "denied"),
    ...(await Promise.all([project.expect(0, "site", "--with-answers"), project.expect(0, "export", "atif")])),
  ];
  for (const { command, stdout, stderr } of commands) assertClean(command, stdout + stderr);
  assert.match(commands[0]?.stderr ?? "", /set-up ended with code 1.*\[redacted\]/s);
  assert.match(commands[1]?.stderr ?? "", /Your key: \[redacted\]/);
  assertClean("the model's requests", JSON.stringify(provider.requests.map(({ body }) => body)));
  assertClean(
    "the engine's events",
    await text(await docker.getEvents({ since, until: Math.floor(Date.now() / 1000) })),
  );

  const results = join(project.path, "results");
  const rowsOf = async (sql: string) => (await runReadOnly(results, sql)).rows;
  for (const table of [...TABLE_NAMES, "audit"]) assertClean(table, JSON.stringify(await rowsOf(`FROM ${table}`)));
  const files = readdirSync(project.path, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  for (const ending of [".workspace.json", ".parquet", ".duckdb", ".jsonl", ".html"])
    assert.ok(
      files.some(({ name }) => name.endsWith(ending)),
      ending,
    );
  for (const { parentPath, name } of files) {
    const content = unpacked(join(parentPath, name));
    assertClean(name, content);
    assertClean(`${name}, reversed`, content.reverse());
  }

  const [[looks] = []] = await rowsOf("SELECT unit FROM units WHERE task = 'looks' AND score = 1");
  const seen = [...(await project.expect(0, "show", `${looks}`, "--file", "seen", "--raw")).stdout].reverse().join("");
  assert.match(seen, /Your key: \[redacted\].*OPENAI_API_KEY=sk-matrix-gateway/s);

  const [[name] = []] = await rowsOf("SELECT image FROM attempts WHERE task = 'built'");
  const image = docker.getImage(`${name}`);
  assertClean("the image's history", JSON.stringify([await image.inspect(), await image.history()]));
  const container = await docker.createContainer({ Image: `${name}`, Cmd: ["true"], NetworkDisabled: true });
  const builtWith = await buffer(await container.getArchive({ path: "/built-with" }));
  await container.remove();
  await image.remove();
  assert.ok(builtWith.includes("HTTPS_PROXY=http://127.0.0.1:9"));
  assertClean("the image's layer", builtWith);
});

test("a secret is found wherever it starts within base64, and however JSON or an address escapes it", async () => {
  const secrets = fc
    .string({ unit: fc.constantFrom(...'abcXYZ019/+&<é" -'), minLength: 12, maxLength: 60 })
    .map((middle) => `k${middle}y`);
  const property = fc.property(secrets, fc.string({ maxLength: 9 }), (secret, before) => {
    const forms = [
      base64(`${before}${secret}\n`),
      Buffer.from(`${before}${secret}`).toString("base64url"),
      Buffer.from(secret).toString("hex"),
      JSON.stringify(JSON.stringify({ secret })),
      JSON.stringify(secret).replaceAll("é", "\\u00e9"),
      `${new URLSearchParams({ secret })}`,
    ];
    for (const form of forms) assert.match(new Redactor([secret]).text(form), /\[redacted\]/, form);
  });
  await fc.assert(property, { seed: 7 });
});

test("a secret too short to find is not granted though a setting is, and a key as short is still taken out of an error", async () => {
  const project = new Project({ ...promptRunner(), ...tasks({ a: FINISH }) });
  project.env = { PIN: "4711", DB_PASSWORD: "admin", DEBUG: "1", REGION: "eastus", MAX_TOKENS: "4096" };
  await project.expect(0, "run", "--dry-run", "--allow-env", "DEBUG,REGION,MAX_TOKENS");
  const { stderr } = await project.expect(2, "run", "--allow-env", "PIN,DB_PASSWORD");
  assert.match(stderr, /PIN: a secret of under 8 characters.*DB_PASSWORD: a secret/s);

  process.env.SHORT_KEY = "sk-1234";
  const model = { ...remoteModel("http://127.0.0.1:9"), api_key_env: "SHORT_KEY", params: {} } as RemoteModel;
  assert.equal(
    failureOf(401, "Wrong key sk-1234 for task-12345", model).message,
    "Wrong key [redacted] for task-12345",
  );
});
