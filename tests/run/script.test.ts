import assert from "node:assert/strict";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { execa } from "execa";
import { assetPath } from "../../src/support/paths.ts";
import { Project } from "../support/project.ts";

test("scripts/matrix sets up Docker for the commands that need it, whatever words the others hold", async () => {
  const checkout = new Project({
    "scripts/setup/common.sh": "",
    "scripts/setup/node.sh": "exec() { :; }",
    "scripts/setup/docker.sh": "echo engine",
  });
  const script = join(checkout.path, "scripts/matrix");
  copyFileSync(assetPath("scripts", "matrix"), script);
  const setsUp = async (args: string[]) => (await execa("bash", [script, ...args])).stdout === "engine";
  for (const args of [["run"], ["-C", "a b", "doctor"], ["-Cx", "harness", "check"], ["run", "--name", "help"]]) {
    assert.equal(await setsUp(args), true, args.join(" "));
  }
  const others = [["sql", "SELECT run FROM units"], ["slice", "--by", "harness"], ["-C", "run", "site"], ["-C"], []];
  for (const args of [...others, ["run", "--dry-run"], ["help", "run"]]) {
    assert.equal(await setsUp(args), false, args.join(" "));
  }
});
