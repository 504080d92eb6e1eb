import { rootCertificates } from "node:tls";
import { inlineFile } from "../../catalog/files/files.ts";
import { AUTHORITY_FILE } from "../../gateway/web/authority.ts";
import { accessOf } from "../../plan/grants.ts";
import type { LiveUnit } from "./live-unit.ts";

/** Gives a unit whose HTTPS passes the web cache the certificate to trust. Its side services use the same proxy. */
export async function trustAuthority({ unit, sandbox, services }: LiveUnit): Promise<void> {
  if (!accessOf(unit.task, unit.harness).network?.cached) return;
  const { certificate } = await services.gateway.web.authority();
  // What is still running during an inspection meets real servers.
  const files = [inlineFile(AUTHORITY_FILE, `${certificate}${rootCertificates.join("\n")}\n`, 0o444)];
  await Promise.all([sandbox, ...sandbox.sidecars].map((each) => each.upload(files)));
}
