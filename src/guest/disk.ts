import { statfsSync } from "node:fs";

const SAMPLE_MS = 200;
const LEAST_FREE_BYTES = 2 ** 20;

/** Whether the engine's disk, which all sandboxes share, has run out of bytes or of inodes. */
export function isDiskFull(): boolean {
  const { blocks, bavail, bsize, files, ffree } = statfsSync("/");
  // A file system that keeps no count reports a total of 0.
  return (blocks > 0 && bavail * bsize < LEAST_FREE_BYTES) || (files > 0 && ffree === 0);
}

/** Samples, because the sandbox that filled the disk may be gone by the time another's command ends. */
export function watchDisk(onFull: () => void): Disposable {
  const timer = setInterval(() => isDiskFull() && onFull(), SAMPLE_MS);
  return { [Symbol.dispose]: () => clearInterval(timer) };
}
