import { Agent } from "node:https";
import { defaultProvider } from "@aws-sdk/credential-provider-node";
import { Sha256 } from "@smithy/core/checksum";
import { SignatureV4 } from "@smithy/signature-v4";
import type { Credential } from "../cloud.ts";

/** The library would otherwise print its warnings itself. */
const SILENT = { debug() {}, info() {}, warn() {}, error() {} };

export async function logIn(service: string, region: string): Promise<Credential> {
  // It heeds no HTTPS_PROXY by itself.
  const clientConfig = { requestHandler: { httpsAgent: new Agent({ proxyEnv: process.env }) } };
  const credentials = await defaultProvider({ logger: SILENT, clientConfig })();
  const { accessKeyId, secretAccessKey, sessionToken = [], expiration } = credentials;
  const signer = new SignatureV4({ service, region, credentials, sha256: Sha256 });
  return {
    expiresAt: expiration?.getTime(),
    secrets: [accessKeyId, secretAccessKey, sessionToken].flat(),
    async sign({ protocol, host, hostname, pathname, search }, given, sha256) {
      const parameters = new URLSearchParams(search);
      const query = Object.fromEntries(parameters.keys().map((name) => [name, parameters.getAll(name)]));
      const headers = { ...given, host, "x-amz-content-sha256": sha256() };
      return (await signer.sign({ method: "POST", protocol, hostname, path: pathname, query, headers })).headers;
    },
  };
}
