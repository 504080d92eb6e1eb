import assert from "node:assert/strict";
import { test } from "node:test";
import { promptRunner } from "../support/agents.ts";
import { pytestImageName } from "../support/images.ts";
import { Project } from "../support/project.ts";

const image = await pytestImageName();

test("every user who binds a folder can write to it, whoever else does", async () => {
  const writer = (user: string, folder: string) => ({
    image,
    user,
    command: ["sh", "-c", "echo service >> /bound/log && touch /bound/new && sleep 999"],
    healthcheck: { test: "test -e /bound/new" },
    volumes: [`./${folder}:/bound`],
  });
  const main = { volumes: ["./one:/one", "./two:/two"] };
  const project = new Project({
    ...promptRunner(),
    "tasks/a/task.toml": `[environment]\nallow_internet = false\ndocker_image = "${image}"\n[agent]\nuser = "nobody"`,
    "tasks/a/instruction.md": "touch /one/mine /two/mine; echo agent | tee -a /one/log /two/log",
    "tasks/a/environment/docker-compose.yaml": {
      services: { main, first: writer("root", "one"), second: writer("daemon", "two") },
    },
    "tasks/a/environment/one/log": "start\n",
    "tasks/a/environment/two/log": "start\n",
    "tasks/a/tests/test.sh": `#!/bin/bash
test "$(cat /{one,two}/{log,mine} 2>&1 | xargs) $(stat -c %U:%a /one)" = "start service agent start service agent nobody:755"
echo $((!$?)) > /logs/verifier/reward.txt`,
  });
  await project.expect(0, "run");
  assert.deepEqual(await project.sql("SELECT score FROM units"), [{ score: 1 }]);
});
