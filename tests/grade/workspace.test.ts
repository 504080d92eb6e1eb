import assert from "node:assert/strict";
import { linkSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { execa } from "execa";
import * as fc from "fast-check";
import { TarSource } from "../../src/grade/workspace/tar-entries.ts";
import { Workspace } from "../../src/grade/workspace/workspace.ts";
import { archiveOf, grade, linkTo, scratch, taskWith } from "./support.ts";

function textAt(archive: string, path: string): string | undefined {
  using workspace = new Workspace(new TarSource(archive), "/workspace");
  const file = workspace.find(path);
  return file?.type === "file" ? workspace.read(file).toString() : undefined;
}

test("links are followed inside the workspace and nowhere else", async () => {
  scratch.write({ "host.txt": "host" });
  const inside = { relative: linkTo("d/a"), absolute: linkTo("/workspace/d/a"), chain: linkTo("deep/../a") };
  const outside = {
    host: linkTo(join(scratch.path, "host.txt")),
    up: linkTo("../host.txt"),
    rooted: linkTo("/d/a"),
    lookalike: linkTo("/workspace2/d/a"),
    climbing: linkTo("/workspace/../d/a"),
    loop: linkTo("loop"),
    pipe: { type: "fifo" as const },
    hard: { type: "link" as const, linkname: "/d/a" },
  };
  const archive = await archiveOf({ "./d/a": "in", "d/e/f": "", deep: linkTo("d/e"), ...inside, ...outside });
  for (const name of Object.keys(inside)) assert.equal(textAt(archive, name), "in", name);
  for (const name of Object.keys(outside)) assert.equal(textAt(archive, name), undefined, name);
});

test("the last entry of a name wins, and names that leave the workspace are ignored", async () => {
  const archive = await archiveOf([
    ["a", "first"],
    ["copy", { type: "link", linkname: "./a" }],
    [".//a", "second"],
    ["../b", "out"],
    ["/b", "out"],
    ["out", linkTo("/tmp")],
    ["out/c", "through a link"],
  ]);
  const texts = ["a", "copy", "b", "out/c"].map((path) => textAt(archive, path));
  assert.deepEqual(texts, ["second", "first", undefined, undefined]);
});

test("long names and hard links survive the system's tar, in both of its formats", async () => {
  const long = `${"folder/".repeat(40)}é${"x".repeat(150)}`;
  scratch.write({ [`real/${long}`]: "deep" });
  linkSync(join(scratch.path, "real", long), join(scratch.path, "real/hard"));
  symlinkSync(long, join(scratch.path, "real/soft"));
  for (const format of ["gnutar", "pax"]) {
    const flag = process.platform === "linux" ? format.replace("gnutar", "gnu") : format;
    await execa("tar", [`--format=${flag}`, "-cf", "real.tar", "-C", "real", "."], { cwd: scratch.path });
    for (const path of [long, "hard", "soft"]) assert.equal(textAt(join(scratch.path, "real.tar"), path), "deep");
  }
});

test("any files that are packed are read back", async () => {
  const name = fc
    .string({ unit: "grapheme", minLength: 1, maxLength: 60 })
    .map((text) => `f${text.replace(/[/\0\\]/g, "")}`);
  await fc.assert(
    fc.asyncProperty(fc.dictionary(name, fc.string({ maxLength: 1500, size: "max" })), async (files) => {
      const archive = await archiveOf(files);
      for (const [path, text] of Object.entries(files)) assert.equal(textAt(archive, path), text);
    }),
    { seed: 1, numRuns: 40 },
  );
});

test("a damaged archive is a grader error", async () => {
  const archive = await archiveOf({ a: "x".repeat(2000) });
  truncateSync(archive, 1000);
  assert.throws(() => textAt(archive, "a"), { name: "UnitError", cause: "grader" });
});

test("a file past the size limit fails its check, and says why", async () => {
  const task = taskWith({ checks: [{ file: "a", contains: "x" }] });
  const { score, marks } = await grade(task, { files: { a: Buffer.alloc(33 * 2 ** 20, "x") } });
  assert.deepEqual([score, marks[0]?.detail], [0, "a is over 32 MB, the most that a check reads"]);
});
