import * as z from "zod";
import { SANDBOX_KINDS } from "../sandbox/settings.ts";
import type { FieldsFor } from "./options.ts";
import type { SandboxOptions } from "./types.ts";

const name = z.string().min(1).optional();
const list = z.array(z.string()).optional();

export const sandboxOptions = z.strictObject({
  kind: z.enum(SANDBOX_KINDS).optional(),
  runtime: name,
  kubeContext: name,
  namespace: name,
  registry: name,
  imagePullSecret: name,
  preparedImages: name,
  nodeSelector: list,
  tolerations: list,
} satisfies FieldsFor<SandboxOptions>);
