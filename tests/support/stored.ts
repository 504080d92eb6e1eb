import { cpSync, globSync, readdirSync, readFileSync, type Stats, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, zstdDecompressSync } from "node:zlib";
import { assetPath } from "../../src/support/paths.ts";
import { Project } from "./project.ts";

/** All that a file of the results or a site holds, so that a search for a secret misses nothing that is packed. */
export function unpacked(path: string): Buffer {
  const stored = readFileSync(path);
  if (path.endsWith(".gz")) return gunzipSync(stored);
  const bytes = /\/content\/[0-9a-f]{64}$/.test(path) ? zstdDecompressSync(stored) : stored;
  const inline = bytes.toString("latin1").matchAll(/"data":"([\w+/=]+)"/g);
  return Buffer.concat([bytes, ...inline.map(([, data]) => Buffer.from(data, "base64"))]);
}

/** The bytes of the files under a folder, of which hard links count once. */
export function bytesUnder(folder: string, sizeOf = ({ size }: Stats) => size): number {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const stats = files.map(({ parentPath, name }) => statSync(join(parentPath, name)));
  return [...new Map(stats.map((each) => [each.ino, sizeOf(each)])).values()].reduce((sum, size) => sum + size, 0);
}

/**
 * A project with a run of two units that commit 4969c34 made, in format 1. People hold results like these, so never edit
 * them to make a test pass.
 */
export function releasedProject(): Project {
  const project = new Project();
  cpSync(assetPath("tests/results/format-1-released"), project.path, { recursive: true });
  // A resume refuses another base image than the run had, and each machine has its own.
  for (const path of globSync(join(project.path, "results/runs/*/records/*.attempt.json"))) {
    writeFileSync(path, readFileSync(path, "utf8").replace(/"imageOrigin":"\w+",/, ""));
  }
  return project;
}
