import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { commandDue, KEY, lines, loopProject, perform } from "../replay/support.ts";
import { FINISH, tasks } from "../support/agents.ts";
import { WITHOUT_PRIVATE_ENGINE } from "../support/private-engine.ts";
import { Project } from "../support/project.ts";
import { startProvider } from "../support/provider.ts";
import { type SmallHost, startSmallHost } from "../support/small-host.ts";
import { markPairs } from "../support/worked-pairs.ts";

describe("on a host with one core and 1 GB", { skip: WITHOUT_PRIVATE_ENGINE }, () => {
  let host: SmallHost;
  before(async () => {
    host = await startSmallHost();
  });
  after(() => host[Symbol.asyncDispose]());

  function projectOf(url: string, definitions: Record<string, object>): Project {
    const sized = Object.entries(definitions).map(([id, task]) => [id, { resources: { cpus: 1 }, ...task }]);
    const project = new Project({ ...loopProject(url), ...tasks(Object.fromEntries(sized)) });
    project.env = { ...KEY, ...host.env };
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
    await markPairs(project, "worked");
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
    await markPairs(project, "worked");
    await project.expect(0, "run", "--concurrency", "4");
    assert.deepEqual(await project.sql("SELECT task, cause, score, attempt FROM units ORDER BY task"), [
      ...["a", "b", "c"].map((task) => ({ task, cause: null, score: 1, attempt: 2 })),
      { task: "endless", cause: "timeout", score: 0, attempt: 2 },
    ]);
    assert.equal(provider.requests.length, 3 * 4 + 2);
  });
});
