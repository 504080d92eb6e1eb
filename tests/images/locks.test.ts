import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { loadHarnesses } from "../../src/catalog/harnesses/find-harnesses.ts";
import { checkLocks } from "../../src/sandbox/images/locks.ts";
import { prefixRecipe } from "../../src/sandbox/images/prefix-recipes.ts";
import { assetPath } from "../../src/support/paths.ts";
import { type Files, Project } from "../support/project.ts";

const shipped = loadHarnesses(assetPath(), ["*"]);
const INSTALL = shipped.find(({ name }) => name === "minimal")?.install;
const LOCK = readFileSync(assetPath("harnesses", "minimal", "package-lock.json"), "utf8");
const PYTHON_LOCK = JSON.stringify({ python: "3.12", pip: ["a", "b"], interpreter: {} });

const project = new Project();

function harnessOf(install: unknown, files: Files = {}) {
  const name = randomUUID();
  for (const [path, content] of Object.entries({ "harness.yaml": { run: "true", install }, ...files })) {
    project.write({ [`harnesses/${name}/${path}`]: content });
  }
  const [harness] = loadHarnesses(project.path, [name]);
  assert.ok(harness);
  return harness;
}

test("every shipped harness has locks that match it and name no registry", () => {
  for (const harness of shipped) {
    checkLocks(harness);
    for (const lock of harness.locks) {
      assert.ok(lock.type === "file");
      assert.doesNotMatch(readFileSync(lock.source, "utf8"), /"resolved"|--index-url/, lock.source);
    }
  }
});

test("a lock that is missing, stale, damaged or unhashed is refused with the remedy", () => {
  const python = { "python-lock.json": PYTHON_LOCK, "requirements.lock": "" };
  const cases: [unknown, Files, string][] = [
    [INSTALL, {}, "package-lock.json: is missing"],
    [{ ...INSTALL, node: "22" }, { "package-lock.json": LOCK }, "does not match"],
    [{ ...INSTALL, npm: { openai: "1.0.0" } }, { "package-lock.json": LOCK }, "does not match"],
    [INSTALL, { "package-lock.json": `<<<<<<< ours\n${LOCK}` }, "is damaged"],
    [INSTALL, { "package-lock.json": LOCK.replace('"integrity"', '"other"') }, "has no hash for node_modules/"],
    [{ pip: ["a"] }, python, "python-lock.json: does not match"],
    [{ python: "3.13", pip: ["a", "b"] }, python, "python-lock.json: does not match"],
    [{ pip: ["b", "a"] }, { "python-lock.json": PYTHON_LOCK }, "requirements.lock: is missing"],
  ];
  for (const [install, files, problem] of cases) {
    const message = new RegExp(`${problem}.* Run: matrix harness lock [\\w-]+$`);
    assert.throws(() => checkLocks(harnessOf(install, files)), { name: "InputError", message });
  }
});

test("an install that YAML would misread, or that names nothing, is refused", () => {
  assert.throws(() => harnessOf({ python: 3.1 }), /install\.python: .*quotes/);
  assert.throws(() => harnessOf({ node: 24.1 }), /install\.node: .*quotes/);
  assert.throws(() => harnessOf({ pip: ["--index-url x"] }), /install\.pip\[0\]: expected a requirement/);
  assert.throws(() => harnessOf({}), /installs nothing/);
});

test("an install's image depends on its lock, but not on line endings or the harness's name and files", () => {
  const base = { name: "matrix/default:0", subject: "", files: [], from: {} };
  const imageOf = (files: Files) => prefixRecipe(harnessOf({ ...INSTALL, warm: undefined }, files), base).name;
  const image = imageOf({ "package-lock.json": LOCK });
  assert.equal(imageOf({ "package-lock.json": `\ufeff${LOCK.replaceAll("\n", "\r\n")}`, "a.ts": "" }), image);
  assert.notEqual(imageOf({ "package-lock.json": LOCK.replace("sha512-", "sha512-A") }), image);
});
