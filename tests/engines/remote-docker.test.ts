import assert from "node:assert/strict";
import { once } from "node:events";
import { copyFileSync, cpSync, readFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, describe, test } from "node:test";
import { execa } from "execa";
import { assetPath } from "../../src/support/paths.ts";
import { dockerTarget } from "../conformance/docker-target.ts";
import { conformance } from "../conformance/suite.ts";
import { makeCertificates } from "../support/certificates.ts";
import { DOCKERD, PrivateEngine } from "../support/private-engine.ts";
import { Project } from "../support/project.ts";

/** The engine keeps only its own folder. It must start its own containerd too, or that would see the host's mounts. */
const HIDE = `own=$1 project=$2 temp=$3; shift 3
  mount --bind "$own" /mnt
  for folder in "$project" "$temp" /run/containerd; do [ ! -d "$folder" ] || mount -t tmpfs none "$folder"; done
  mkdir -p "$own"; mount --move /mnt "$own"
  cd /; exec "$@"`;

/** The engine has a network of its own, so it is handed a socket that listens on the host's loopback. */
const LISTEN = `import os, socket, sys
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
os.dup2(listener.fileno(), 3); os.set_inheritable(3, True)
os.execvpe(sys.argv[2], sys.argv[2:], dict(os.environ, LISTEN_FDS="1", LISTEN_PID=str(os.getpid())))`;

async function freePort(): Promise<number> {
  await using server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  return (server.address() as AddressInfo).port;
}

const [certificates, strangers] = await Promise.all([makeCertificates(), makeCertificates()]);
const port = await freePort();
const address = `tcp://127.0.0.1:${port}`;
let pidFile = "";
const engine = await PrivateEngine.start({}, (own) => {
  pidFile = join(own, "pid");
  cpSync(certificates, own, { recursive: true });
  const tls = [`--tlscacert=${own}/ca.pem`, `--tlscert=${own}/engine.pem`, `--tlskey=${own}/engine-key.pem`];
  const hidden = ["unshare", "--mount", "sh", "-ec", HIDE, "sh", own, assetPath(), tmpdir()];
  return ["python3", "-c", LISTEN, `${port}`, ...hidden, ...DOCKERD, "--host=fd://", "--tlsverify", ...tls];
});
after(() => engine[Symbol.asyncDispose]());
await engine.copyDefaultImage();
Object.assign(process.env, { DOCKER_HOST: address, DOCKER_TLS_VERIFY: "1", DOCKER_CERT_PATH: certificates });

describe("Docker over TLS", async () => {
  await conformance(await dockerTarget());
  // It connects as it loads, so it loads only now.
  await import("../images/offline.test.ts");
});

test("the engine sees neither the checkout nor a project", async () => {
  const pid = readFileSync(pidFile, "utf8").trim();
  const sees = async (path: string) => !(await execa({ reject: false })`nsenter -m -t ${pid} test -e ${path}`).failed;
  const paths = [pidFile, assetPath("package.json"), new Project().path];
  assert.deepEqual(await Promise.all(paths.map(sees)), [true, false, false]);
});

test("a certificate that is missing or another's is named as the cause", async () => {
  const project = new Project();
  const diagnosis = async (env: Record<string, string>) => {
    project.env = env;
    return (await project.expect(2, "doctor")).stdout;
  };
  assert.match(await diagnosis({ DOCKER_TLS_VERIFY: "" }), /Set DOCKER_TLS_VERIFY=1/);
  assert.match(await diagnosis({ DOCKER_CERT_PATH: strangers }), /Check ca.pem, cert.pem and key.pem in/);
  copyFileSync(join(certificates, "ca.pem"), join(strangers, "ca.pem"));
  assert.match(await diagnosis({ DOCKER_CERT_PATH: strangers }), /Check ca.pem, cert.pem and key.pem in/);
  assert.match(await diagnosis({ DOCKER_CERT_PATH: project.path }), /Check ca.pem, cert.pem and key.pem in/);
});
