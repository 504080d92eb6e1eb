import assert from "node:assert/strict";
import { existsSync, globSync, mkdirSync, rmdirSync, writeFileSync } from "node:fs";
import { after, before, describe, test } from "node:test";
import { commandDue, KEY, lines, loopProject, perform } from "../replay/support.ts";
import { FINISH, tasks } from "../support/agents.ts";
import { PrivateEngine, WITHOUT_PRIVATE_ENGINE } from "../support/private-engine.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";

const GROUP = `matrix-small-host-${process.pid}`;
const MEMORY = String(2 ** 30);

/** All of the engine's containers share one core's time and 1 GB. */
function makeSmallHost(): void {
  const limits = existsSync("/sys/fs/cgroup/cgroup.controllers")
    ? [
        ["", "cpu.max", "100000"],
        ["", "memory.max", MEMORY],
        ["", "memory.swap.max", "0"],
      ]
    : [
        ["cpu", "cpu.cfs_quota_us", "100000"],
        ["memory", "memory.limit_in_bytes", MEMORY],
        ["memory", "memory.swappiness", "0"],
      ];
  for (const [controller, file, value] of limits) {
    mkdirSync(`/sys/fs/cgroup/${controller}/${GROUP}`, { recursive: true });
    writeFileSync(`/sys/fs/cgroup/${controller}/${GROUP}/${file}`, value);
  }
}

describe("on a host with one core and 1 GB", { skip: WITHOUT_PRIVATE_ENGINE }, () => {
  let engine: PrivateEngine;
  before(async () => {
    makeSmallHost();
    engine = await PrivateEngine.start({ "cgroup-parent": `/${GROUP}`, "exec-opts": ["native.cgroupdriver=cgroupfs"] });
    await engine.copyDefaultImage();
  });
  after(async () => {
    await engine[Symbol.asyncDispose]();
    for (const folder of globSync([`/sys/fs/cgroup/${GROUP}`, `/sys/fs/cgroup/*/${GROUP}`]))
      if (existsSync(folder)) rmdirSync(folder);
  });

  function projectOf(url: string, definitions: Record<string, object>): Project {
    const sized = Object.entries(definitions).map(([id, task]) => [id, { resources: { cpus: 1 }, ...task }]);
    const project = new Project({ ...loopProject(url), ...tasks(Object.fromEntries(sized)) });
    project.env = { ...KEY, ...engine.env };
    return project;
  }

  test("an agent that the host kills below its own limit is an error, and the resume runs it alone", async () => {
    const allHaveAsked = Promise.withResolvers<void>();
    const hold = `python3 -c 'import time; held = b"x" * 400 * 2**20; time.sleep(4)' && ${FINISH}`;
    await using provider = await startProvider(async (request) => {
      if (provider.requests.filter(commandDue).length >= 4) allHaveAsked.resolve();
      if (commandDue(request)) await allHaveAsked.promise;
      return perform(commandDue(request));
    });
    const project = projectOf(provider.url, { t: { prompt: hold } });
    const { stderr } = await project.expect(3, "run", "--repeats", "4", "--concurrency", "4", "--name", "r");
    assert.match(stderr, /the host ran out of memory/);
    assert.deepEqual(await project.sql("SELECT DISTINCT cause, score FROM units WHERE score IS DISTINCT FROM 1"), [
      { cause: "sandbox", score: null },
    ]);
    await project.expect(0, "run", "--name", "r");
    assert.deepEqual(await project.sql("SELECT DISTINCT cause, score FROM units"), [{ cause: null, score: 1 }]);
  });

  test("units that starve each other of the core score as they do alone, and no reply is paid for twice", async () => {
    await using provider = await startProvider((request) => perform(commandDue(request)));
    const work = (seconds: number) => ({
      prompt: lines(`python3 -c 'while __import__("time").process_time() < ${seconds}: pass'`, FINISH),
      timeout: 8,
    });
    const project = projectOf(provider.url, { a: work(2.5), b: work(2.5), c: work(2.5), endless: work(999) });
    await project.expect(0, "run", "--concurrency", "4");
    assert.deepEqual(await project.sql("SELECT task, cause, score, attempt FROM units ORDER BY task"), [
      ...["a", "b", "c"].map((task) => ({ task, cause: null, score: 1, attempt: 2 })),
      { task: "endless", cause: "timeout", score: 0, attempt: 2 },
    ]);
    assert.equal(provider.requests.length, 3 * 4 + 2);
  });
});
