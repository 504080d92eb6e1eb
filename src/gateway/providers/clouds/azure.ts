import type { Cloud } from "./cloud.ts";

export const AZURE: Cloud = {
  remedy: "Run `az login`, or export AZURE_TENANT_ID, AZURE_CLIENT_ID and AZURE_CLIENT_SECRET",
  logIn: async ({ base_url }) => (await import("./logins/azure.ts")).logIn(scopeOf(new URL(base_url))),
  keyHeaders: (key, { api }) => ({ [api === "anthropic" ? "x-api-key" : "api-key"]: key }),
};

/** The national clouds and the dated API versions take tokens for the service's older name. */
function scopeOf({ hostname, searchParams }: URL): string {
  const nation = /\.azure\.(us|cn)$/.exec(hostname)?.[1];
  const isOlder = nation || /^\d{4}-/.test(searchParams.get("api-version") ?? "");
  return isOlder ? `https://cognitiveservices.azure.${nation ?? "com"}/.default` : "https://ai.azure.com/.default";
}
