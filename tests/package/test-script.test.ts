import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { execa } from "execa";
import { assetPath } from "../../src/support/paths.ts";
import { Project } from "../support/project.ts";

const urlOf = (name: string) => pathToFileURL(assetPath("tests", name)).href;
const inCheckout = execa({ cwd: assetPath(), env: { NODE_TEST_CONTEXT: undefined }, reject: false, all: true });

/** The paths of test files with these bodies. */
function testFiles(...bodies: string[]): string[] {
  const project = new Project();
  return bodies.map((body, index) => {
    project.write({ [`${index}.test.mjs`]: `import { before, describe, test } from "node:test";\n${body}` });
    return join(project.path, `${index}.test.mjs`);
  });
}

test("--quick skips whatever reaches for Docker, and hides no other failure", async () => {
  const files = testFiles(
    `import { docker } from "${urlOf("support/containers.ts")}";
    import { Project } from "${urlOf("support/project.ts")}";
    test("pure", () => {});
    test("by the client", () => docker.ping());
    test("by a command whose output is ignored", () => new Project().matrix("clean", "--dry-run"));
    describe("by a hook", () => { before(() => docker.ping()); test("under it", () => {}); });
    describe("mixed", () => { test("in need", () => docker.ping()); test("wrong", () => { throw new Error("bug"); }); });`,
    `throw new Error("cannot launch " + process.env.CHROMIUM);`,
    `throw new Error("a broken file");`,
  );
  const { exitCode, all } = await inCheckout`${process.execPath} scripts/quick-tests.ts ${files}`;
  assert.match(all, /^1 passed, 2 failed, 5 skipped\.$/m);
  assert.match(all, /✖ wrong.*a broken file/s);
  assert.equal(exitCode, 1);
});

test("a file that never ends is killed, even if it never yields", async () => {
  const limits = ["--test-timeout=200", "--import=./tests/support/file-time-limit.ts"];
  const { exitCode, all } = await inCheckout`${process.execPath} --test ${limits} ${testFiles("for (;;);")}`;
  assert.match(all, /0\.test\.mjs was killed, as it had not ended after 0\.4 s/);
  assert.equal(exitCode, 1);
});
