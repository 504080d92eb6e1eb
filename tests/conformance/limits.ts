import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { bash, printed, type Subject } from "./subject.ts";

export function limitTests({ start, needs }: Subject): void {
  test("a sandbox has few capabilities and can gain none", async () => {
    await using sandbox = await start();
    assert.match(
      await printed(sandbox, "grep -E 'CapEff|NoNewPrivs' /proc/self/status"),
      /CapEff:\s0+fb\nNoNewPrivs:\s1/,
    );
  });

  test("the kernel holds a sandbox to its share of a core", needs("cpus"), async () => {
    await using sandbox = await start({ resources: { cpus: 0.5 } });
    const quota = "cd /sys/fs/cgroup; cat cpu.max || cat cpu/cpu.cfs_quota_us cpu/cpu.cfs_period_us";
    const [allowed, period] = (await printed(sandbox, quota)).split(/\s+/).map(Number);
    assert.equal(allowed / period, 0.5);
  });

  test("running out of memory kills the command, not the guest, and is reported", needs("memory"), async () => {
    await using sandbox = await start({ resources: { memoryMb: 128 } });
    const { exitCode, outOfMemory } = await bash(
      sandbox,
      "python3 -c 'x = []\nwhile True: x.append(bytearray(b\"x\") * 10**6)'",
    );
    assert.deepEqual([exitCode, outOfMemory], [137, true]);
    assert.equal((await bash(sandbox, "true")).outOfMemory, false);
  });

  test("orphans are reaped while a command runs", needs("processes"), async () => {
    await using sandbox = await start({ resources: { processes: 64 } });
    const { exitCode, stderr } = await bash(sandbox, "for i in $(seq 200); do (true &); sleep 0.002; done");
    assert.deepEqual([exitCode, stderr.text], [0, ""]);
  });

  test("the workspace is collected after an agent uses up its processes", needs("processes"), async () => {
    await using sandbox = await start({ resources: { processes: 48 } });
    // It ends by itself where the limit does not hold.
    const forks = "import os, time\nfor _ in range(200):\n  if not os.fork(): time.sleep(99); break";
    const { stderr } = await bash(sandbox, `echo kept-work > result.txt; python3 -c '${forks}'`);
    assert.match(stderr.text, /Resource temporarily unavailable/);
    await sandbox.killProcesses();
    assert.match(await text(sandbox.archive("/work")), /kept-work/);
  });

  const ACCIDENTS = {
    "kills every process in sight": "kill -9 1; kill -TERM 1; kill -USR1 1; kill -9 -1",
    "writes to the container's own stdout": "echo garbage > /proc/1/fd/1; echo garbage > /proc/1/fd/2",
    "deletes the guest": "rm -rf /opt/matrix",
  };
  for (const [accident, script] of Object.entries(ACCIDENTS)) {
    test(`the workspace is collected after an agent ${accident}`, async () => {
      await using sandbox = await start();
      await bash(sandbox, `echo kept-work > result.txt; ${script}`);
      await sandbox.killProcesses();
      assert.match(await text(sandbox.archive("/work")), /kept-work/);
    });
  }
}
