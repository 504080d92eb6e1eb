import { sampleOf } from "../../catalog/files/sample.ts";
import type { TaskFormat } from "../../catalog/tasks/format.ts";
import type { Benchmark } from "../benchmark.ts";

const YAML_KEYS = [/^["']?pack["']? *:/m, /^["']?scenarios["']? *:/m];
const JSON_KEYS = [/"pack"\s*:\s*\{/, /"scenarios"\s*:\s*\[/];

/** A scenario pack of AgentEval Forge. */
const tasks: TaskFormat = {
  async read(path) {
    if (!/\.(ya?ml|json)$/i.test(path)) return undefined;
    const sample = sampleOf(path);
    if (![YAML_KEYS, JSON_KEYS].some((keys) => keys.every((key) => key.test(sample)))) return undefined;
    return (await import("./read-pack.ts")).readPack(path);
  },
};

export const forge: Benchmark = { name: "forge", tasks };
