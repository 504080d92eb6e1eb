import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { bash, printed, type Subject } from "./subject.ts";

export function commandTests({ start }: Subject): void {
  test("a command's exit code and both outputs come back, and its stdin is closed", async () => {
    await using sandbox = await start();
    const { exitCode, stdout, stderr } = await bash(
      sandbox,
      "cat; echo out > /dev/stdout; echo é > /dev/stderr; exit 7",
    );
    assert.deepEqual([exitCode, stdout.text, stderr.text], [7, "out\n", "é\n"]);
    assert.equal((await bash(sandbox, "kill -SEGV $$")).exitCode, 139);
  });

  test("commands run as the image's user, with its variables, in a workspace that it owns", async () => {
    await using sandbox = await start({ image: { user: "nobody", env: { COLOUR: "teal" } } });
    const script = "id -un; echo $COLOUR; cat /proc/self/oom_score_adj; touch mine && echo wrote > /dev/stdout";
    const { stdout, stderr } = await bash(sandbox, script);
    assert.deepEqual([stdout.text, stderr.text], ["nobody\nteal\n1000\nwrote\n", ""]);
  });

  test("the spec's user replaces the image's, and a command's user and variables replace both", async () => {
    await using sandbox = await start({ user: "daemon", image: { user: "nobody", env: { A: "image", B: "image" } } });
    const argv = ["sh", "-c", 'echo "$(id -u):$(id -g) $A $B"'];
    const asSpec = await sandbox.run({ argv, cwd: "/" });
    const asCommand = await sandbox.run({ argv, cwd: "/", user: "1234:56", env: { B: "two\nlines, é" } });
    assert.deepEqual(
      [asSpec.stdout.text, asCommand.stdout.text],
      ["1:1 image image\n", "1234:56 image two\nlines, é\n"],
    );
    await assert.rejects(sandbox.run({ argv, cwd: "/", user: "absent" }), {
      cause: "sandbox",
      message: /no user "absent"/,
    });
    const names = await printed(sandbox, "env | cut -d= -f1 | sort | xargs");
    assert.equal(names, "A B HOME PATH PWD SHLVL _", "nothing of the host, the engine or the cluster");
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

  test("strays are killed while a command goes on, and a command may be stopped alone", async () => {
    await using sandbox = await start();
    assert.equal(await sandbox.hasProcesses(), false);
    const server = bash(sandbox, "echo $$ > server; exec sleep 999");
    await bash(sandbox, "sleep 999 >/dev/null 2>&1 & echo $! > stray");
    const stop = new AbortController();
    const alone = sandbox.run({ argv: ["sleep", "999"], cwd: "/", stopsAlone: true }, stop.signal);
    await sandbox.settle();
    stop.abort();
    assert.partialDeepStrictEqual(await alone, { exitCode: 137, stopped: true });
    const living = "for one in server stray; do grep -qs 'State:.[RS]' /proc/$(cat $one)/status && echo $one; done";
    assert.equal(await printed(sandbox, living), "server\nstray");
    await sandbox.killProcesses("strays");
    assert.deepEqual([await printed(sandbox, living), await sandbox.hasProcesses()], ["server", true]);
    await sandbox.killProcesses();
    assert.equal((await server).exitCode, 137);
  });

  test("endless output is cut to its head and tail, and counted", async () => {
    await using sandbox = await start();
    const { stdout } = await bash(sandbox, "echo first; head -c 50000000 /dev/zero; echo last");
    assert.deepEqual([stdout.bytes, stdout.truncated], [50_000_011, true]);
    assert.match(stdout.text, /^first\n\0+\n\[\d+ bytes left out\]\n\0+last\n$/);
  });
}
