import assert from "node:assert/strict";
import { test } from "node:test";
import { startSite } from "../network/sites.ts";
import { FINISH, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";
import { commandDue, KEY, lines, loopProject, perform } from "./support.ts";

test("no request to the web is sent twice, and a unit with an opaque tunnel is not continued", async () => {
  let [isDown, orders] = [true, 0];
  using site = await startSite((_, response) => void response.end(`order ${++orders}`));
  await using provider = await startProvider((request) => {
    const command = commandDue(request);
    return command?.includes("/after") && isDown ? { status: 503 } : perform(command);
  });
  const curl = "curl -sS --noproxy ''";
  const task = (first: string) => ({
    prompt: lines(first, `${curl} ${site.url}/after; ${FINISH}`),
    network: [site.authority],
  });
  const project = new Project({
    ...loopProject(provider.url),
    ...tasks({
      plain: task(`${curl} -d buy ${site.url}/plain`),
      tunnel: task(`${curl} --proxytunnel ${site.url}/tunnel`),
    }),
  });
  project.env = KEY;
  const grant = ["--allow-network", site.authority];
  await project.expect(3, "run", ...grant);
  isDown = false;
  await project.expect(0, "run", ...grant);
  assert.deepEqual(await project.sql("SELECT task, replayed_calls FROM attempts WHERE attempt > 1 ORDER BY task"), [
    { task: "plain", replayed_calls: 2 },
    { task: "tunnel", replayed_calls: 0 },
  ]);
  assert.equal(orders, 2 + 3);

  assert.match((await project.expect(2, "replay", "--where", "task=plain")).stderr, /ran with --allow-network/);
  await project.expect(0, "replay", "--where", "task=plain", ...grant);
  const { stdout } = await project.expect(1, "replay", "--where", "task=tunnel", ...grant);
  assert.match(stdout, /Diverged at step 2: a request to the web was refused.*CONNECT/s);
  assert.equal(orders, 2 + 3);
});
