import { existsSync, globSync, mkdirSync, rmdirSync, writeFileSync } from "node:fs";
import { PrivateEngine } from "./private-engine.ts";

const GROUP = `matrix-small-host-${process.pid}`;
const MEMORY = String(2 ** 30);

export interface SmallHost extends AsyncDisposable {
  env: PrivateEngine["env"];
}

/** A private engine, all of whose containers share one core's time and 1 GB. Their `/proc` shows neither limit. */
export async function startSmallHost(): Promise<SmallHost> {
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
  const engine = await PrivateEngine.start({
    "cgroup-parent": `/${GROUP}`,
    "exec-opts": ["native.cgroupdriver=cgroupfs"],
  });
  await engine.copyDefaultImage();
  return {
    env: engine.env,
    async [Symbol.asyncDispose]() {
      await engine[Symbol.asyncDispose]();
      for (const folder of globSync([`/sys/fs/cgroup/${GROUP}`, `/sys/fs/cgroup/*/${GROUP}`]))
        if (existsSync(folder)) rmdirSync(folder);
    },
  };
}
