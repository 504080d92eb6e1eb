import { readDockerConfig } from "../docker/endpoint.ts";

/** The key under which `docker login` keeps Docker Hub. */
const DOCKER_HUB = "https://index.docker.io/v1/";

interface LoginSettings {
  auths?: Record<string, { auth?: string; identitytoken?: string }>;
  credsStore?: string;
  credHelpers?: Record<string, string>;
}

export interface RegistryLogin {
  serveraddress: string;
  username?: string;
  password?: string;
  identitytoken?: string;
}

/** What `docker login` saved for a registry's host, in the config file or with a credential helper. */
export async function registryLogin(host: string): Promise<RegistryLogin> {
  const { auths = {}, credsStore, credHelpers = {} } = readDockerConfig<LoginSettings>() ?? {};
  const serveraddress = host === "docker.io" ? DOCKER_HUB : host;
  const helper = credHelpers[serveraddress] ?? credsStore;
  if (helper) return { serveraddress, ...(await fromHelper(helper, serveraddress)) };

  const saved = Object.entries(auths).find(([address]) => hostOf(address) === hostOf(serveraddress))?.[1];
  const [username, password] = Buffer.from(saved?.auth ?? "", "base64")
    .toString()
    .split(/:(.*)/s);
  return { serveraddress, username, password, identitytoken: saved?.identitytoken };
}

async function fromHelper(helper: string, address: string): Promise<Partial<RegistryLogin>> {
  const { execa } = await import("execa");
  const { failed, stdout, shortMessage } = await execa(`docker-credential-${helper}`, ["get"], {
    input: address,
    reject: false,
  });
  if (failed && stdout?.includes("credentials not found")) return {};
  if (failed) throw new Error(shortMessage);
  const { Username, Secret } = JSON.parse(stdout);
  return Username === "<token>" ? { identitytoken: Secret } : { username: Username, password: Secret };
}

function hostOf(address: string): string | undefined {
  return address.replace(/^https?:\/\//, "").split("/")[0];
}
