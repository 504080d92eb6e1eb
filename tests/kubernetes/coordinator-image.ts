import { cpSync, mkdtempDisposableSync, realpathSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { caBundle } from "../../src/sandbox/images/host-settings.ts";
import { digestOf } from "../../src/support/digest.ts";
import { assetPath } from "../../src/support/paths.ts";

const IMAGE = "matrix/test-coordinator:1";

const build = (...args: string[]) =>
  execa("docker", ["build", "--network", "host", "--force-rm", ...args], { env: { DOCKER_BUILDKIT: "0" } });

/** Builds deploy/kubernetes/Dockerfile. */
export async function buildCoordinator(): Promise<string> {
  const file = assetPath("deploy", "kubernetes", "Dockerfile");
  await build("--file", file, "--build-arg", `NODE_IMAGE=${await nodeImage()}`, "--tag", IMAGE, assetPath());
  return IMAGE;
}

/** Stands in for the official Node.js image, so that no registry is needed: Debian with this machine's Node.js and npm. */
async function nodeImage(): Promise<string> {
  const { stdout: registry } = await execa("npm", ["config", "get", "registry"]);
  const dockerfile = `FROM ${process.env.MATRIX_BASE_IMAGE || "debian:bookworm-slim"}
    COPY . /usr/local/
    RUN ln -s ../npm/bin/npm-cli.js /usr/local/bin/npm
    ENV npm_config_registry=${registry} NODE_EXTRA_CA_CERTS=/usr/local/ca.pem`;
  const name = `matrix/test-node:${digestOf([dockerfile, process.version, caBundle() ?? ""])}`;
  if (!(await execa("docker", ["image", "inspect", name], { reject: false })).failed) return name;

  using context = mkdtempDisposableSync(join(tmpdir(), "matrix-node-"));
  const npm = realpathSync((await execa("which", ["npm"])).stdout);
  cpSync(realpathSync(process.execPath), join(context.path, "bin", "node"));
  cpSync(join(npm, "..", ".."), join(context.path, "npm"), { recursive: true });
  writeFileSync(join(context.path, "ca.pem"), caBundle() ?? "");
  writeFileSync(join(context.path, "Dockerfile"), dockerfile);
  await build("--tag", name, context.path);
  return name;
}
