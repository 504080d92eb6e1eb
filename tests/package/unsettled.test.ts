import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import Docker from "dockerode";
import { withinLimit } from "../../src/support/abort.ts";
import { Project } from "../support/project.ts";

test("a call of Docker's client whose reply is cut after its headers fails at its limit", async () => {
  await using server = createServer((request, response) => response.write("", () => request.socket.end()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const container = new Docker({ host: "127.0.0.1", port: (server.address() as AddressInfo).port }).getContainer("a");
  await assert.rejects(
    withinLimit(500, (abortSignal) => container.wait({ abortSignal })),
    /no answer came within 0.5 s/,
  );
});

test("a command that waits for what can never happen does not exit with 0", async () => {
  const project = new Project({ "stall.cjs": "process.stdout.write = () => true;" });
  project.env = { NODE_OPTIONS: `--require=${join(project.path, "stall.cjs")}` };
  assert.match((await project.expect(3, "--version")).stderr, /stopped before it had finished/);
});
