import type { Model } from "./model.ts";

/** The key stays in the host's environment until a request needs it, so no model or record ever holds it. */
export function apiKeyOf(model: Model): string | undefined {
  return model.api !== "scripted" && model.api_key_env
    ? process.env[model.api_key_env]?.trim() || undefined
    : undefined;
}
