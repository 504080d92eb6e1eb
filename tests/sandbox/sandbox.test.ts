import assert from "node:assert/strict";
import { hash, randomBytes, randomUUID } from "node:crypto";
import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { Readable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { filesUnder, inlineFile } from "../../src/catalog/files.ts";
import { DEFAULT_RESOURCES, type Resources } from "../../src/catalog/task.ts";
import { containerOptions, OWNER_LABEL } from "../../src/sandbox/docker/container-options.ts";
import { connectToDocker } from "../../src/sandbox/docker/engine.ts";
import { openDocker } from "../../src/sandbox/docker/open.ts";
import type { Sandbox, SandboxImage } from "../../src/sandbox/sandbox.ts";

const owner = randomUUID();
const backend = await openDocker(owner);
const image = await backend.images.sandboxImage(undefined);
const { docker } = await connectToDocker();

async function start(
  options: { resources?: Partial<Resources>; image?: Partial<SandboxImage>; signal?: AbortSignal } = {},
) {
  const resources = { ...DEFAULT_RESOURCES, ...options.resources };
  const sandbox = await backend.start({ image: { ...image, ...options.image }, resources, signal: options.signal });
  await sandbox.upload(filesUnder("/work", []), ["/work"]);
  return sandbox;
}

const bash = (sandbox: Sandbox, script: string, stop?: AbortSignal) =>
  sandbox.run({ argv: ["bash", "-c", script], cwd: "/work" }, stop);
const printed = async (sandbox: Sandbox, script: string) => (await bash(sandbox, script)).stdout.text.trim();
const ownContainers = () => docker.listContainers({ all: true, filters: { label: [`${OWNER_LABEL}=${owner}`] } });

test("a command's exit code and both outputs come back, and its stdin is closed", async () => {
  await using sandbox = await start();
  const { exitCode, stdout, stderr } = await bash(sandbox, "cat; echo out > /dev/stdout; echo é > /dev/stderr; exit 7");
  assert.deepEqual([exitCode, stdout.text, stderr.text], [7, "out\n", "é\n"]);
  assert.equal((await bash(sandbox, "kill -SEGV $$")).exitCode, 139);
});

test("a sandbox has loopback and nothing else, and cannot reach a listener on the host", async () => {
  let arrivals = 0;
  const listener = createServer((socket) => socket.end(String(++arrivals))).listen(0, "127.0.0.1");
  await once(listener, "listening");
  await using sandbox = await start();
  const { exitCode } = await bash(sandbox, `curl -s localhost:${(listener.address() as AddressInfo).port}`);
  listener.close();
  const couldNotConnect = 7;
  assert.deepEqual([exitCode, arrivals], [couldNotConnect, 0]);
  assert.equal(
    await printed(sandbox, "tail -n +2 /proc/net/route | wc -l; cat /sys/class/net/*/flags | grep -c '[13579bdf]$'"),
    "0\n1",
  );
});

test("a container has limits, few capabilities, no mount and no log", async () => {
  await using sandbox = await start({ resources: { cpus: 64, memoryMb: 256, processes: 99 } });
  const [listed] = await ownContainers();
  const { HostConfig: host, Mounts } = await docker.getContainer(listed.Id).inspect();
  assert.deepEqual(
    [host.NetworkMode, host.Memory, host.PidsLimit, host.LogConfig.Type, Mounts],
    ["none", 2 ** 28, 99, "none", []],
  );
  assert.match(
    await printed(sandbox, "grep -E 'CapEff|NoNewPrivs' /proc/self/status"),
    /CapEff:\s0+fb\nNoNewPrivs:\s1/,
  );
});

test("stopping a command kills a child that ignores signals and has left its session", async () => {
  await using sandbox = await start();
  const stop = new AbortController();
  const running = bash(
    sandbox,
    `setsid bash -c 'trap "" TERM HUP; echo $$ > pid; while :; do sleep 1; done' & sleep 999`,
    stop.signal,
  );
  while (!(await sandbox.readFile("/work/pid", 20))) await sleep(20);
  stop.abort();
  assert.partialDeepStrictEqual(await running, { exitCode: 137, stopped: true });
  assert.match(await printed(sandbox, "grep State /proc/$(cat pid)/status || echo gone"), /zombie|gone/);
});

test("a command ends even though a background child holds its output open", async () => {
  await using sandbox = await start();
  const { exitCode, stdout } = await bash(sandbox, "sleep 999 & echo done");
  assert.deepEqual([exitCode, stdout.text], [0, "done\n"]);
});

test("a command that has ended is not reported as stopped while its output drains", async () => {
  await using sandbox = await start();
  const stop = new AbortController();
  const running = bash(
    sandbox,
    "(while [ -e /proc/$PPID ]; do sleep 0.01; done; echo yes > ended; sleep 999) &",
    stop.signal,
  );
  while (!(await sandbox.readFile("/work/ended", 20))) await sleep(20);
  stop.abort();
  assert.partialDeepStrictEqual(await running, { exitCode: 0, stopped: false });
});

test("orphans are reaped while a command runs", async () => {
  await using sandbox = await start({ resources: { processes: 64 } });
  const { exitCode, stderr } = await bash(sandbox, "for i in $(seq 200); do (true &); sleep 0.002; done");
  assert.deepEqual([exitCode, stderr.text], [0, ""]);
});

test("endless output is cut to its head and tail, and counted", async () => {
  await using sandbox = await start();
  const { stdout } = await bash(sandbox, "echo first; head -c 50000000 /dev/zero; echo last");
  assert.deepEqual([stdout.bytes, stdout.truncated], [50_000_011, true]);
  assert.match(stdout.text, /^first\n\0+\n\[\d+ bytes left out\]\n\0+last\n$/);
});

const ACCIDENTS = {
  "kills every process in sight": "kill -9 1; kill -TERM 1; kill -USR1 1; kill -9 -1",
  "uses up its processes": "python3 -c 'import os, time\nwhile os.fork(): pass\ntime.sleep(99)' 2>/dev/null; exit 0",
  "writes to the container's own stdout": "echo garbage > /proc/1/fd/1; echo garbage > /proc/1/fd/2",
  "deletes the guest": "rm -rf /opt/matrix",
};
for (const [accident, script] of Object.entries(ACCIDENTS)) {
  test(`the workspace is collected after an agent ${accident}`, async () => {
    await using sandbox = await start({ resources: { processes: 48 } });
    await bash(sandbox, `echo kept-work > result.txt; ${script}`);
    await sandbox.killProcesses();
    assert.match(await text(sandbox.archive("/work")), /kept-work/);
  });
}

test("running out of memory kills the command, not the guest, and is reported", async () => {
  await using sandbox = await start({ resources: { memoryMb: 128 } });
  const { exitCode, outOfMemory } = await bash(
    sandbox,
    "python3 -c 'x = []\nwhile True: x.append(bytearray(b\"x\") * 10**6)'",
  );
  assert.deepEqual([exitCode, outOfMemory], [137, true]);
  assert.equal((await bash(sandbox, "true")).outOfMemory, false);
});

test("large files, odd names, links and pipes survive a trip to a fresh sandbox", async () => {
  const content = randomBytes(12 * 2 ** 20);
  await using first = await start();
  await first.upload([inlineFile("/work/large.bin", content)]);
  await bash(
    first,
    `touch -- -rf $'a\\nb' $'\\xff' ${"n".repeat(200)}; ln -s /etc/passwd link; mkfifo pipe; chmod 0 large.bin`,
  );
  await using second = await start();
  await bash(second, "touch stale");
  await second.restore("/work", Readable.from([await buffer(first.archive("/work"))]));
  const listing = "ls -AbF; readlink link; sha256sum large.bin";
  assert.equal(await printed(second, listing), await printed(first, listing));
  assert.match(await printed(second, listing), new RegExp(hash("sha256", content)));
  assert.equal(await second.readFile("/work/pipe", 10), undefined);
});

test("a deleted workspace is an empty archive", async () => {
  await using sandbox = await start();
  await bash(sandbox, "rm -r /work");
  assert.deepEqual(await buffer(sandbox.archive("/work")), Buffer.alloc(1024));
});

test("commands run as the image's user, with its variables, in a workspace that it owns", async () => {
  await using sandbox = await start({ image: { user: "nobody", env: { COLOUR: "teal" } } });
  const script = "id -un; echo $COLOUR; cat /proc/self/oom_score_adj; touch mine && echo wrote > /dev/stdout";
  const { stdout, stderr } = await bash(sandbox, script);
  assert.deepEqual([stdout.text, stderr.text], ["nobody\nteal\n1000\nwrote\n", ""]);
});

test("connections made in the sandbox reach the host, many at once", async () => {
  await using sandbox = await start();
  await sandbox.listen(7000, (connection) => connection.once("data", () => connection.end("HTTP/1.0 200 OK\r\n\r\nx")));
  assert.equal(await printed(sandbox, "for i in $(seq 20); do curl -s localhost:7000 & done; wait"), "x".repeat(20));
});

test("a container that is killed from outside is a sandbox error, never a result", async () => {
  await using sandbox = await start();
  const failed = assert.rejects(bash(sandbox, "sleep 999"), { name: "UnitError", cause: "sandbox" });
  await docker.getContainer((await ownContainers())[0].Id).kill();
  await failed;
  await assert.rejects(buffer(sandbox.archive("/work")), { cause: "sandbox" });
});

test("nothing is left after a sandbox is disposed of or aborted, or after a sweep", async () => {
  const abort = new AbortController();
  const sandbox = await start({ signal: abort.signal });
  const failed = assert.rejects(bash(sandbox, "sleep 999"), { cause: "sandbox" });
  abort.abort();
  await failed;
  await sandbox[Symbol.asyncDispose]();
  assert.deepEqual(await ownContainers(), []);

  await docker.createContainer(containerOptions({ image, resources: DEFAULT_RESOURCES }, owner));
  await (await openDocker("another owner")).removeLeftovers();
  assert.equal((await ownContainers()).length, 1);
  await backend.removeLeftovers();
  assert.deepEqual(await ownContainers(), []);
});
