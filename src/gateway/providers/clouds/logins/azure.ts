import { DefaultAzureCredential } from "@azure/identity";
import type { Credential } from "../cloud.ts";

export async function logIn(scope: string): Promise<Credential> {
  const { token, expiresOnTimestamp } = await new DefaultAzureCredential().getToken(scope);
  return { expiresAt: expiresOnTimestamp, secrets: [token], sign: async () => ({ authorization: `Bearer ${token}` }) };
}
