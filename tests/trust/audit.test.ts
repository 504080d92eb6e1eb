import assert from "node:assert/strict";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { hostname, userInfo } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { auditPaths } from "../../src/results/audit.ts";
import { runReadOnly } from "../../src/results/read-only-query.ts";
import { MATRIX_VERSION } from "../../src/support/version.ts";
import { startSite } from "../network/sites.ts";
import { FINISH, promptRunner, tasks } from "../support/agents.ts";
import { until } from "../support/containers.ts";
import { Project } from "../support/project.ts";

const TOKEN = "secret-of-the-test";

test("the trail has runs, grants and every kind of refusal, through a kill and two runs at once", async () => {
  using allowed = await startSite((_, response) => response.end());
  using other = await startSite((_, response) => response.end());
  const knock = `curl -s ${other.url}`;
  const open = { network: [allowed.authority], host_env: { TOKEN: "required" } };
  const project = new Project({
    ...promptRunner(),
    ...tasks({
      knocks: {
        ...open,
        setup: knock,
        prompt: `${knock} ${other.url} ${allowed.url} http://$TOKEN.invalid; ${FINISH}`,
        inspect: { script: "look.sh", network: [allowed.authority] },
      },
      keyed: { prompt: FINISH, host_env: { UNGRANTED: "required" } },
      floods: { ...open, prompt: `curl -s "http://host[1-120].invalid"; sleep 600` },
    }),
    "tasks/knocks/grader/look.sh": `${knock}; echo 1 > "$MATRIX_OUTPUT_DIR/reward.txt"`,
  });
  project.env = { TOKEN, MATRIX_TRUST_BUILDS: "" };
  const results = join(project.path, "results");
  const rows = async (sql: string) => (await runReadOnly(results, sql)).rows.map((row) => row.join(" | "));
  const trail = () => auditPaths(results).map((path) => readFileSync(path, "utf8"));

  await project.expect(2, "run", "--allow-env", "TOKEN", "--dry-run");
  assert.ok(!existsSync(results));
  await project.expect(2, "run", "--allow-env", "TOKEN");
  assert.match((await rows("SELECT event, detail FROM audit")).join(), /^run_refused \| .*asks for network/);

  const grants = ["--allow-env", "TOKEN", "--allow-network", allowed.authority];
  const killed = project.matrix("run", "--name", "killed", "--tasks", "floods", ...grants);
  await project.expect(0, "run", "--name", "whole", "--tasks", "knocks,keyed", ...grants);
  await until(() => trail().join().includes("further hosts"));
  killed.kill("SIGKILL");
  await killed;
  for (const path of auditPaths(results)) appendFileSync(path, '{"time": "20');
  const before = trail();
  await project.expect(0, "regrade", "whole");
  assert.deepEqual(trail().slice(0, -1), before);

  const refused = "this task has not been granted it.";
  assert.deepEqual(await rows("SELECT command, event, subject, detail FROM audit WHERE run = 'whole'"), [
    "run | started |  | 1 of 1 units to do",
    `run | granted | --allow-network ${allowed.authority} | `,
    "run | granted | --allow-env TOKEN | ",
    "run | task_refused | keyed | it needs a variable of this host. Grant it with --allow-env UNGRANTED.",
    `run | connection_refused | ${other.authority} | set-up: ${refused}`,
    `run | connection_refused | ${other.authority} | agent: ${refused}`,
    `run | connection_refused | [redacted].invalid:80 | agent: ${refused}`,
    `run | connection_refused | ${other.authority} | inspection: ${refused}`,
    "run | ended | finished | ",
    "regrade | started |  | ",
    "regrade | ended | finished | ",
  ]);
  assert.deepEqual(await rows("SELECT event, count(*) FROM audit WHERE run = 'killed' GROUP BY ALL ORDER BY 1"), [
    "connection_refused | 101",
    "granted | 2",
    "started | 1",
  ]);
  assert.deepEqual(
    await rows(
      "SELECT DISTINCT a.user, host, version, task FROM audit a JOIN units USING (run, unit) WHERE run = 'whole'",
    ),
    [`${userInfo().username} | ${hostname()} | ${MATRIX_VERSION} | knocks`],
  );
  assert.equal(other.requests.length, 0);

  const [unit = ""] = await rows("SELECT unit FROM units WHERE run = 'whole'");
  // Its stdin stays open, as in CI.
  await project.expect(0, "shell", unit, "--trust-builds", "--", "true");
  await project.expect(0, "images", "--tasks", "knocks", "--trust-builds");
  assert.deepEqual(await rows("SELECT command, subject FROM audit WHERE run IS NULL AND event = 'granted'"), [
    "shell | --trust-builds",
    "images | --trust-builds",
  ]);
});
