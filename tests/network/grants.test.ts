import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { ASK_MODEL, FINISH, promptRunner, remoteModel, tasks } from "../support/agents.ts";
import { docker, sandboxesOf, until } from "../support/containers.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";
import { unpacked } from "../support/stored.ts";
import { startSite } from "./sites.ts";

const SECRET = "tok-5Fq8/Zr2+Lm7Xw";

test("what is asked for and not granted is refused before the run, with the flag that grants it", async () => {
  const project = new Project({
    "models.yaml": {
      models: {
        careful: { api: "scripted" },
        paid: remoteModel("http://127.0.0.1:9/v1", { api_key_env: "PAID_KEY", default: false }),
      },
    },
    ...promptRunner(),
    "harnesses/online/harness.yaml": { extends: "shell", network: ["agent.example"], default: false },
    ...tasks({
      closed: FINISH,
      tagged: { prompt: FINISH, tags: { environment: "open" } },
      listed: { prompt: FINISH, network: ["example.com", "10.0.0.5"] },
      keyed: { prompt: FINISH, host_env: { SEARCH_KEY: "required", EXTRA: "optional" } },
    }),
  });
  project.env = { PAID_KEY: SECRET, COPY: SECRET, HEADER: `Bearer ${SECRET}` };
  const refusal = async (...flags: string[]) => (await project.expect(2, "run", "--dry-run", ...flags)).stderr;

  const all = await refusal();
  assert.match(all, /tagged.task.yaml: asks for network. Grant it with --allow-network public, or .* --sealed/);
  assert.match(all, /listed.task.yaml: .* --allow-network example.com,10.0.0.5,/);
  assert.match(await refusal("--tasks", "keyed"), /keyed.task.yaml: .* --allow-env SEARCH_KEY\./);
  assert.match(await refusal("--tasks", "listed", "--allow-network"), /--allow-network 10.0.0.5,/);
  assert.match(await refusal("--tasks", "closed", "--harnesses", "online"), /harness.yaml: .* agent.example/);
  assert.match(await refusal("--tasks", "keyed", "--sealed"), /--allow-env SEARCH_KEY/);
  assert.match(await refusal("--allow-network", "https://example.com"), /expected a host/);

  const keys = await refusal("--tasks", "closed", "--allow-env", "PAID_KEY,COPY,SEARCH_KEY");
  assert.match(keys, /PAID_KEY: it holds the key.*\n.*COPY: it holds the key.*\n.*SEARCH_KEY: it is not set/);
  assert.match(await refusal("--tasks", "closed", "--allow-env", "HEADER"), /HEADER: it holds the key/);
  assert.ok(!(await refusal("--allow-env", `SEARCH_KEY=${SECRET}`)).includes(SECRET));
});

test("a grant reaches only those that ask, is not inherited by a resume, and never shares a run with sealed units", async () => {
  using site = await startSite((_, response) => response.end("done"));
  const project = new Project({
    ...promptRunner(),
    ...tasks({
      closed: `[ -z "$HTTP_PROXY$http_proxy$NODE_USE_ENV_PROXY$TOKEN" ] && ${FINISH}`,
      open: { prompt: `curl -fsS ${site.url} > out.txt`, tags: { environment: "open" } },
    }),
  });
  project.env = { TOKEN: SECRET };
  const grants = ["--allow-network", `${site.authority},*.example`, "--allow-env", "TOKEN"];

  const pilot = await project.expect(3, "run", "--name", "live", "--pilot", "1", ...grants);
  assert.ok(
    pilot.stderr.endsWith(`To resume: matrix run --name live --allow-network '${grants[1]}' --allow-env TOKEN`),
  );
  assert.match((await project.expect(2, "run", "--name", "live")).stderr, /asks for network/);
  await project.expect(0, "run", "--name", "live", ...grants);
  assert.match((await project.expect(2, "run", "--name", "live", "--sealed")).stderr, /It had --allow-network/);
  await project.expect(0, "run", "--name", "offline", "--tasks", "open", "--sealed");

  assert.equal(site.requests.length, 1);
  const scores = async (...flags: string[]) =>
    JSON.parse((await project.expect(0, "slice", "--format", "json", ...flags)).stdout).map(
      (row: Record<string, unknown>) => [row.run, row.environment, row.network, row.score],
    );
  assert.deepEqual((await scores("--by", "run,environment,network", "--where", "task=open")).sort(), [
    ["live", "open", "allowlist", 1],
    ["offline", "sealed", "sealed", 0],
  ]);
  assert.deepEqual(await project.sql("select score from units where task = 'closed'"), [{ score: 1 }]);
});

test("a granted value reaches the agent and its site, but no model, engine record, result or output", async () => {
  const released = Promise.withResolvers<string>();
  await using provider = await startProvider(() => released.promise);
  using site = await startSite((_, response) => response.end("done"));
  const script = `curl -fsS -H "x-token: $TOKEN" ${site.url} > out.txt
    echo "$TOKEN"; echo "$TOKEN" >&2; echo "it is $TOKEN" > "$MATRIX_ANSWER_FILE"
    for size in $(seq 16360 16400) 200000; do head -c $size /dev/zero; printf %s "$TOKEN"; done > large.bin
    mkdir -p "$(printf 'long%.0s' {1..40})/$TOKEN"; ln -s "$TOKEN" link; echo "key=$TOKEN" > saved.env
    mkfifo pipe; touch empty; ln out.txt twin
    task-tool note "{\\"text\\": \\"$TOKEN\\"}"
    ${ASK_MODEL.replace("hello", `hello '"$TOKEN"'`)}`;
  const project = new Project({
    "models.yaml": { models: { remote: remoteModel(provider.url) } },
    ...promptRunner("openai-chat"),
    ...tasks({
      keyed: {
        prompt: `${script}\nexit`,
        network: [site.authority],
        host_env: { TOKEN: "required" },
        tools: { note: { description: "Take a note.", result: "Noted." } },
        checks: [
          { file: "out.txt", contains: "done" },
          { file: "saved.env", equals: `key=${"*".repeat(SECRET.length)}` },
          { file: "twin", contains: "done" },
          { file: "empty" },
          { answer: "it is [redacted]" },
          { tool_called: { tool: "note", arguments: { text: "[redacted]" } } },
        ],
      },
    }),
  });
  project.env = { TOKEN: SECRET };
  const running = project.expect(0, "run", "--name", "r", "--allow-network", site.authority, "--allow-env", "TOKEN");
  await Promise.race([running, until(() => provider.requests.length > 0)]);
  const [container] = await sandboxesOf(project, "r");
  const inspected = JSON.stringify(await docker.getContainer(container?.Id ?? "").inspect());
  released.resolve("Hello.");
  const { stdout, stderr } = await running;

  assert.equal(site.requests[0]?.headers["x-token"], SECRET);
  assert.equal(provider.requests[0]?.body.messages[0]?.content, "hello [redacted]");
  assert.deepEqual(await project.sql("select score from units"), [{ score: 1 }]);
  assert.ok(!`${inspected}${stdout}${stderr}`.includes(SECRET));
  const files = readdirSync(join(project.path, "results"), { recursive: true, withFileTypes: true });
  assert.ok(files.some(({ name }) => name.endsWith(".workspace.json")));
  for (const file of files.filter((entry) => entry.isFile())) {
    assert.ok(!unpacked(join(file.parentPath, file.name)).includes(SECRET), file.name);
  }
});
