import type { HostVariable, NetworkRequest } from "../../catalog/access/access.ts";
import type { NetworkConfig } from "./config.ts";

const FROM_HOST = /^\$\{([A-Za-z_]\w*)(?::-(.*))?\}$/s;

/** What the first of the tables that says anything of it asks for. Harbor's default is the public internet. */
export function networkOf(...tables: (NetworkConfig | undefined)[]): NetworkRequest | undefined {
  for (const { network_mode: mode, allowed_hosts: hosts, allow_internet: isAllowed } of tables.map(
    (table) => table ?? {},
  )) {
    if (mode === "allowlist") return hosts?.length ? hosts : undefined;
    if (mode || isAllowed !== undefined) return (mode ? mode === "public" : isAllowed) ? "public" : undefined;
  }
  return "public";
}

/** `${NAME}` and `${NAME:-default}` become requests, which only the user can grant. */
export function variablesOf(written: Record<string, string>): {
  env: Record<string, string>;
  hostEnv?: HostVariable[];
} {
  const env: Record<string, string> = {};
  const hostEnv: HostVariable[] = [];
  for (const [key, value] of Object.entries(written)) {
    const [, name, fallback] = FROM_HOST.exec(value) ?? [];
    if (name) hostEnv.push({ name, as: key, required: fallback === undefined });
    if (!name || fallback !== undefined) env[key] = fallback ?? value;
  }
  return { env, ...(hostEnv.length > 0 && { hostEnv }) };
}
