import { readdirSync, realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { InputError } from "../../support/errors.ts";
import { assetPath } from "../../support/paths.ts";
import { didYouMean } from "../../support/suggest.ts";
import { findFolder, findYaml, isFolder } from "../files/definition-file.ts";
import { requireWithin } from "../files/own-folder.ts";
import { pick } from "../filters.ts";
import { withAgent } from "./agent/with-agent.ts";
import { type Harness, readHarness } from "./harness.ts";

/** Shipped harnesses are found by name from any project, unless the project has its own of that name. */
export function loadHarnesses(project: string, patterns?: readonly string[]): Harness[] {
  const own = harnessFolders(findFolder(project, "harnesses"));
  const shipped = harnessFolders(assetPath("harnesses"));
  const all = new Map([...shipped, ...own]);

  const read = (folder: string, descendants: readonly string[] = []): Harness => {
    const source = findYaml(folder, "harness");
    if (!source) throw new InputError(`${folder}: has no harness.yaml. Add one, or correct its name.`);
    requireWithin(realpathSync.native(folder), source, project, "Copy the file there, or use `extends`.");
    const line = [...descendants, resolve(folder)];
    return readHarness(source, (name, file) => {
      // A project's harness may extend the shipped one whose name it takes.
      const base = [all.get(name), shipped.get(name)].find(
        (candidate) => candidate && !line.includes(resolve(candidate)),
      );
      if (base) return read(base, line);
      const problem = all.has(name)
        ? "leads in a circle. Remove one of them."
        : `no such harness. ${didYouMean(name, [...all.keys()])}`;
      throw file.errorAt(["extends"], problem);
    });
  };
  if (patterns) return pick("--harnesses", patterns, all).map((folder) => withAgent(read(folder)));

  const harnesses = [...own.values()].map((folder) => read(folder)).filter((harness) => harness.default);
  if (harnesses.length > 0) return harnesses.map(withAgent);
  throw new InputError(
    `${resolve(project)}: has no harness that runs by default. Start a project with "matrix init", add harnesses/<name>/harness.yaml, ` +
      `or choose with --harnesses from: ${[...all.keys()].join(", ")}.`,
  );
}

function harnessFolders(parent: string): Map<string, string> {
  const names = isFolder(parent) ? readdirSync(parent).filter((name) => !/^[._]/.test(name)) : [];
  const folders = names.sort().map((name): [string, string] => [name, join(parent, name)]);
  return new Map(folders.filter(([, folder]) => isFolder(folder)));
}
