import type { V1PodSpec, V1Toleration } from "@kubernetes/client-node";
import { InputError } from "../../support/errors.ts";
import type { SandboxSettings } from "../settings.ts";

const EFFECTS = ["NoSchedule", "PreferNoSchedule", "NoExecute"];

export type Placement = Pick<V1PodSpec, "runtimeClassName" | "nodeSelector" | "tolerations" | "imagePullSecrets">;

/** What the user's settings add to every Pod. The API server judges the names in them. */
export function placementOf({ runtime, nodeSelector = [], tolerations, imagePullSecret }: SandboxSettings): Placement {
  return {
    runtimeClassName: runtime,
    nodeSelector: Object.fromEntries(nodeSelector.map(parseLabel)),
    tolerations: tolerations?.map(parseToleration),
    imagePullSecrets: imagePullSecret ? [{ name: imagePullSecret }] : undefined,
  };
}

function parseLabel(text: string): [string, string] {
  const [, key, value = ""] = /^([^=!\s]+)\s*=\s*([^=\s]*)$/.exec(text) ?? [];
  if (!key) throw new InputError(`--node-selector: "${text}" is not a label. Write KEY=VALUE, such as pool=agents.`);
  return [key, value];
}

/** As `kubectl taint` writes a taint. Without a value or an effect, it tolerates any. */
function parseToleration(text: string): V1Toleration {
  const [, key, value, given] = /^([^=:\s]+)(?:=([^=:\s]*))?(?::(\w+))?$/.exec(text) ?? [];
  const effect = EFFECTS.find((name) => name.toLowerCase() === given?.toLowerCase());
  if (key && (effect || !given)) return { key, operator: value === undefined ? "Exists" : "Equal", value, effect };
  throw new InputError(
    `--tolerations: "${text}" is not a taint. Write KEY, KEY=VALUE or KEY=VALUE:EFFECT, with one of ${EFFECTS.join(", ")}.`,
  );
}
