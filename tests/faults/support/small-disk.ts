import { mkdirSync } from "node:fs";
import { execa } from "execa";

/** For a test's `skip` option. */
export const WITHOUT_MOUNTS = process.getuid?.() === 0 && process.platform === "linux" ? false : "mounting needs root";

/** A file system in memory, so that filling it takes nothing from the machine's disk. */
export async function mountSmallDisk(path: string, bytes: number) {
  mkdirSync(path, { recursive: true });
  await execa("mount", ["-t", "tmpfs", "-o", `size=${bytes}`, "matrix-test", path]);
  return {
    resize: (bytes: number) => execa("mount", ["-o", `remount,size=${bytes}`, path]),
    async [Symbol.asyncDispose]() {
      await execa("umount", ["--lazy", path]);
    },
  };
}
