import { GoogleAuth } from "google-auth-library";
import type { Credential } from "../cloud.ts";

/** Told the project, the library does not ask `gcloud` and the metadata server for it. */
export async function logIn(projectId: string): Promise<Credential> {
  const auth = new GoogleAuth({ scopes: "https://www.googleapis.com/auth/cloud-platform", projectId });
  const client = await auth.getClient();
  const headers = Object.fromEntries(await client.getRequestHeaders());
  return {
    expiresAt: client.credentials.expiry_date ?? undefined,
    secrets: headers.authorization?.split(" ").slice(1) ?? [],
    sign: async (_url, given) => ({ ...headers, ...given }),
  };
}
