import { closeSync, openSync, readSync, statSync } from "node:fs";

const SAMPLE_BYTES = 256 * 2 ** 10;

/**
 * Both ends of a file, which is enough to recognise it however large it is. Empty unless it is a file. Bytes are taken
 * as they are, so that a file in another encoding is recognised and then refused for that.
 */
export function sampleOf(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile()) return "";
  const sample = Buffer.alloc(Math.min(stats.size, 2 * SAMPLE_BYTES));
  const head = Math.min(sample.length, SAMPLE_BYTES);
  const descriptor = openSync(path, "r");
  try {
    readSync(descriptor, sample, 0, head, 0);
    readSync(descriptor, sample, head, sample.length - head, stats.size - (sample.length - head));
  } finally {
    closeSync(descriptor);
  }
  return sample
    .toString("latin1")
    .replace(/^(\xef\xbb\xbf|\xff\xfe|\xfe\xff)/, "")
    .replaceAll("\0", "");
}
