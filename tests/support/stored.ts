import { readFileSync } from "node:fs";
import { gunzipSync, zstdDecompressSync } from "node:zlib";

/** All that a file of the results or a site holds, so that a search for a secret misses nothing that is packed. */
export function unpacked(path: string): Buffer {
  const stored = readFileSync(path);
  if (path.endsWith(".gz")) return gunzipSync(stored);
  const bytes = /\/content\/[0-9a-f]{64}$/.test(path) ? zstdDecompressSync(stored) : stored;
  const inline = bytes.toString("latin1").matchAll(/"data":"([\w+/=]+)"/g);
  return Buffer.concat([bytes, ...inline.map(([, data]) => Buffer.from(data, "base64"))]);
}
