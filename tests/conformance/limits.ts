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

  test("a command is stopped at its limit of disk, however it takes it, and what it only reads is not counted", async () => {
    await using sandbox = await start({ volumes: [{ mounts: [{ container: 0, path: "/var/lib/a b" }] }] });
    const stopOf = async (script: string) => {
      const argv = ["bash", "-c", script];
      const { diskStop } = await sandbox.run({ argv, cwd: "/work", diskLimitBytes: 8 * 2 ** 20 });
      await bash(sandbox, "find /work /usr/share/doc /var/lib -name 'big*' -exec rm -r {} +");
      return diskStop?.reason;
    };
    const write = (path: string, megabytes = 9) => `head -c ${megabytes}M /dev/zero > ${path}`;
    const within = `${write("big", 5)}; ln big big-link; truncate -s 1G big-hole; ${write("/dev/shm/a")}; cat /usr/bin/* | wc`;
    assert.equal(await stopOf(`for n in 1 2 3; do ${write("big", 4)}; sleep 0.05; rm big; done; ${within}`), undefined);
    const ways = [
      write("/usr/share/doc/bash/big$'\\xff'"),
      write("/var/lib/big"),
      write("'/var/lib/a b/big'"),
      `exec 3> big; rm big; ${write("/dev/fd/3")}`,
      "mkdir big; cd big; touch {1..2100}",
    ];
    for (const way of ways) assert.equal(await stopOf(`${way}; sleep 60; false`), "limit", way);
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
    assert.match(await text(sandbox.report("/work", [])), /kept-work/);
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
      assert.match(await text(sandbox.report("/work", [])), /kept-work/);
    });
  }
}
