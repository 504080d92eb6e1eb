import { messageOf, UnitError } from "../../support/errors.ts";
import { parseJson } from "../../support/json.ts";
import { readDockerConfig } from "../docker/endpoint.ts";

/** The key under which `docker login` keeps Docker Hub. */
const DOCKER_HUB = "https://index.docker.io/v1/";
/** Time to unlock a keychain. */
const HELPER_SECONDS = 120;

const RATE_LIMITED = /too ?many ?requests|rate limit/i;
const REFUSED =
  /unauthorized|forbidden|denied|authentication required|authorization failed|no basic auth|incorrect username/i;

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

/** The host of an image's registry, by Docker's rule. */
export function registryOf(image: string): string {
  const [, host = ""] = /^([^/]*[.:A-Z][^/]*|localhost)\//.exec(image) ?? [];
  return host === "" || host === "index.docker.io" ? "docker.io" : host;
}

/**
 * Runs `fetch` with the login for the image's own registry, and says so if that registry limits or refuses it. A public
 * image needs no login, so one that is out of date, or a helper that is broken, does not stop it.
 */
export async function withLogin(image: string, fetch: (login?: RegistryLogin) => Promise<void>): Promise<void> {
  const host = registryOf(image);
  const command = `\`docker login${host === "docker.io" ? "" : ` ${host}`}\``;
  let unread = "";
  const saved = await registryLogin(host).catch((error) => {
    unread = `\nThe saved login could not be read: ${messageOf(error)}`;
  });
  const login = saved?.password || saved?.identitytoken ? saved : undefined;
  try {
    await fetch(login).catch(async (error) => {
      if (!login || !says(REFUSED, error)) throw error;
      await fetch().catch(() => Promise.reject(error));
    });
  } catch (error) {
    const failure = (why: string) =>
      new UnitError("image", `Could not pull ${image}. ${why}${unread}\n${messageOf(error)}`);
    if (says(RATE_LIMITED, error)) {
      const remedy = login ? "Wait" : `Raise it with ${command}, or wait`;
      throw failure(`The rate limit of ${host} is reached. ${remedy}, and run the same command again.`);
    }
    if (!says(REFUSED, error)) throw error;
    throw failure(
      login
        ? `${host} refused your login, or has no such image. Check the name, and run ${command} again.`
        : `${host} asks for a login, or has no such image. Check the name, or run ${command}.`,
    );
  }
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

/** Leaves out addresses and images' names, which may hold any word. */
function says(pattern: RegExp, error: unknown): boolean {
  return pattern.test(messageOf(error).replace(/[\w.:-]*\/[\w.:/-]*/g, ""));
}

async function fromHelper(helper: string, address: string): Promise<Partial<RegistryLogin>> {
  const { execa } = await import("execa");
  const { failed, stdout, shortMessage } = await execa(`docker-credential-${helper}`, ["get"], {
    input: address,
    reject: false,
    cleanup: false,
    timeout: HELPER_SECONDS * 1000,
  });
  if (failed && stdout?.includes("credentials not found")) return {};
  if (failed) throw new Error(shortMessage);
  // The error of JSON.parse would quote the secret.
  const { Username, Secret } = (parseJson(stdout) ?? {}) as { Username?: string; Secret?: string };
  return Username === "<token>" ? { identitytoken: Secret } : { username: Username, password: Secret };
}

function hostOf(address: string): string | undefined {
  return address.replace(/^https?:\/\//, "").split("/")[0];
}
