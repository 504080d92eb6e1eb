import { existsSync, readFileSync } from "node:fs";
import { rootCertificates } from "node:tls";
import { type FileEntry, inlineFile } from "../../catalog/files/files.ts";
import { argumentsOf } from "../../catalog/tasks/dockerfile.ts";
import { type BuildAccess, type Recipe, textAt } from "./recipe.ts";

const PROXY_VARIABLES = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"].flatMap((name) => [
  name,
  name.toUpperCase(),
]);

const INDEX_VARIABLES = ["UV_DEFAULT_INDEX", "PIP_INDEX_URL", "npm_config_registry", "NPM_CONFIG_REGISTRY"];

/** The user and password of an address, which for a proxy may lack its scheme. */
const LOGIN = /(?<=^|\/\/)[^/\s]*@/;

/** The variables by which the usual clients are told of a CA bundle. */
export const CA_VARIABLES = [
  "SSL_CERT_FILE",
  "NODE_EXTRA_CA_CERTS",
  "REQUESTS_CA_BUNDLE",
  "CURL_CA_BUNDLE",
  "GIT_SSL_CAINFO",
  "PIP_CERT",
];

/** Docker knows these build arguments, and keeps them out of an image and its history unless it declares them. */
export function proxyArguments(recipe: Recipe, access: BuildAccess): Record<string, string> {
  const given = { ...access, isTrusted: access.isTrusted && declaredLogin(recipe) === undefined };
  return Object.fromEntries(
    PROXY_VARIABLES.flatMap((name) => (process.env[name] ? [[name, addressFor(given, process.env[name])]] : [])),
  );
}

/** A proxy variable with a password, which an `ARG` line of this build would write into the image's history. */
export function declaredLogin({ files, startsFrom = [] }: Recipe): string | undefined {
  const lines = [textAt(files, "Dockerfile"), ...startsFrom.flatMap(({ details }) => details.Config?.OnBuild ?? [])];
  return argumentsOf(lines.join("\n")).find(
    (name) => PROXY_VARIABLES.includes(name) && LOGIN.test(process.env[name] ?? ""),
  );
}

export function hasPasswords(): boolean {
  return [...PROXY_VARIABLES, ...INDEX_VARIABLES].some((name) => LOGIN.test(process.env[name] ?? ""));
}

/** A build's log without the logins of addresses, which a failing client often prints. */
export function withoutLogins(log: string): string {
  const logins = PROXY_VARIABLES.flatMap((name) => LOGIN.exec(process.env[name] ?? "") ?? []);
  return logins.reduce((clean, login) => clean.replaceAll(login, ""), log).replace(/(?<=:\/\/)[^/\s]*@/g, "");
}

function addressFor({ isTrusted }: BuildAccess, address: string): string {
  return isTrusted ? address : address.replace(LOGIN, "");
}

/** The public roots and the host's own, if it names any. */
export function caBundle(): string | undefined {
  const paths = new Set([process.env.SSL_CERT_FILE ?? "", process.env.NODE_EXTRA_CA_CERTS ?? ""].filter(existsSync));
  if (paths.size === 0) return undefined;
  return [...rootCertificates, ...[...paths].map((path) => readFileSync(path, "utf8"))].join("\n");
}

/** What a build that downloads things gets besides its recipe's files. */
export async function onlineFiles(access: BuildAccess, ...downloads: Promise<FileEntry>[]): Promise<FileEntry[]> {
  return (await Promise.all([hostSettings(access), ...downloads])).flat();
}

/** `settings.sh`, which points a build's clients at the host's registries and certificates. It is only mounted. */
async function hostSettings(access: BuildAccess): Promise<FileEntry[]> {
  const bundle = caBundle();
  const [npmRegistry, pipIndex] = await Promise.all([
    settingOf("npm", "config", "get", "registry"),
    process.env.UV_DEFAULT_INDEX ??
      process.env.PIP_INDEX_URL ??
      settingOf("python3", "-I", "-m", "pip", "config", "get", "global.index-url"),
  ]);
  const variables = {
    npm_config_registry: npmRegistry && addressFor(access, npmRegistry),
    PIP_INDEX_URL: pipIndex && addressFor(access, pipIndex),
    UV_DEFAULT_INDEX: pipIndex && addressFor(access, pipIndex),
    ...Object.fromEntries(CA_VARIABLES.map((name) => [name, bundle && "/dev/build/ca.pem"])),
  };
  const lines = Object.entries(variables).map(([name, value]) => (value ? exportLine(name, value) : ""));
  return [inlineFile("settings.sh", lines.join("")), inlineFile("ca.pem", bundle ?? "")];
}

export function exportLine(name: string, value: string): string {
  return `export ${name}='${value.replaceAll("'", "'\\''")}'\n`;
}

/** Nothing if the client is absent or has no such setting. */
async function settingOf(client: string, ...args: string[]): Promise<string | undefined> {
  const { execa } = await import("execa");
  const { failed, stdout } = await execa(client, args, { reject: false, cleanup: false });
  return failed ? undefined : stdout;
}
