import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { parse } from "yaml";
import { assetPath } from "../../src/support/paths.ts";
import { type Files, Project } from "../support/project.ts";

const { LOCAL_MODEL_URL } = process.env;
assert.ok(LOCAL_MODEL_URL, "These tests need the real model. Run them with scripts/test --real.");

const shipped = parse(readFileSync(assetPath("models.yaml"), "utf8")).models["granite-350m"];

/** The shipped entry, at the address where `scripts/test --real` serves it. */
export const REAL_MODEL = { ...shipped, base_url: LOCAL_MODEL_URL, default: true };

/** A project whose only model is the real one, named `granite`. */
export function realProject(files: Files = {}): Project {
  return new Project({ "models.yaml": { models: { granite: REAL_MODEL } }, ...files });
}

/** One unit at a time, so that the server's cache of prompts is in the same state in every run. */
export function runOn(project: Project, harnesses: string, ...flags: string[]) {
  return project.expect(0, "run", "--harnesses", harnesses, "--concurrency", "1", ...flags);
}
