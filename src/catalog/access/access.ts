import * as z from "zod";
import { variableNameField } from "../yaml/fields.ts";
import { HOST_PATTERN_HINT, parseHostPattern } from "./host-pattern.ts";

/** What a task or harness asks of the host. It gets only what the user grants. */
export interface AccessRequest {
  /** None when absent. */
  network?: NetworkRequest;
  hostEnv?: HostVariable[];
}

/** The public internet, or hosts as `hostField` accepts them. */
export type NetworkRequest = "public" | string[];

export interface HostVariable {
  /** On the host, and in `--allow-env`. */
  name: string;
  /** Its name in the sandbox, if that differs. It replaces a variable of that name in `env`, which is thus its default. */
  as?: string;
  required: boolean;
}

export const hostField = z.string().trim().refine(parseHostPattern, HOST_PATTERN_HINT);

/** The keys of task.yaml and harness.yaml that ask for something. */
export const accessFields = {
  network: z
    .union([z.enum(["none", "public"]), z.array(hostField).max(1000)], "expected none, public or a list of hosts")
    .optional(),
  host_env: z.record(variableNameField, z.enum(["required", "optional"])).optional(),
};

/** A key that is left out is taken from `base`. */
export function readAccess(
  { network, host_env }: z.output<z.ZodObject<typeof accessFields>>,
  base: AccessRequest = {},
): AccessRequest {
  return {
    network: network === "none" || network?.length === 0 ? undefined : (network ?? base.network),
    hostEnv: host_env
      ? Object.entries(host_env).map(([name, need]) => ({ name, required: need === "required" }))
      : base.hostEnv,
  };
}
