import { dirname } from "node:path";
import { InputError } from "../../../support/errors.ts";
import { assetPath } from "../../../support/paths.ts";
import { filesUnder, isLeftover, listFiles } from "../../files/files.ts";
import { YamlFile } from "../../yaml/yaml-file.ts";
import type { Harness } from "../harness.ts";
import { isElsewhere, isOutside } from "./agent.ts";
import { readDependencies } from "./dependencies.ts";
import { readSource } from "./source.ts";

/** Among the harness's files. */
const CODE_FOLDER = ".agent";
export const DRIVER_FOLDER = ".driver";

/** Adds to a harness with an `agent` all that follows from it: the code, the driver, and what to install or reach. */
export function withAgent(harness: Harness): Harness {
  const { agent } = harness;
  if (!agent) return harness;
  const isDriver = (path: string) => !isLeftover(path);
  const driver = filesUnder(DRIVER_FOLDER, listFiles(assetPath("drivers", "agent"), isDriver));
  if (isOutside(agent)) return { ...harness, api: "none", network: [endpointOf(agent.target)], files: driver };

  try {
    const source = isElsewhere(agent) ? readSource(agent, dirname(agent.definedIn)) : undefined;
    const { install, distribution } = readDependencies(agent, source?.files ?? harness.files, harness.install);
    return {
      ...harness,
      agent: {
        ...agent,
        distribution,
        codePath: source ? CODE_FOLDER : "",
        hostFolder: source?.folder,
        guardedSource: source?.guarded,
      },
      install,
      files: [...harness.files, ...(source ? filesUnder(CODE_FOLDER, source.files) : []), ...driver],
    };
  } catch (error) {
    throw error instanceof InputError ? YamlFile.read(agent.definedIn).errorAt(["agent"], error.message) : error;
  }
}

function endpointOf(address: string): string {
  const { hostname, port, protocol } = new URL(address);
  return `${hostname}:${port || (protocol === "https:" ? 443 : 80)}`;
}
