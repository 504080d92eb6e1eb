import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";

const NOBODY = "65534";

/** Gives `nobody` a range of ids in a mount namespace, so that the machine's own files stay as they are. */
const AS_NOBODY = `echo nobody:200000:65536 > ids; mount --bind ids /etc/subuid; mount --bind ids /etc/subgid
  chown -R ${NOBODY}:${NOBODY} .; exec setpriv --reuid ${NOBODY} --regid ${NOBODY} --clear-groups "$@"`;

/** Builds use the host's network, so that Podman makes no bridge or firewall rule. Nothing needs systemd. */
const settingsFor = (folder: string) => `
[containers]
netns = "host"
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"
runtime = "runc"
tmp_dir = "${folder}/tmp"
[network]
network_config_dir = "${folder}/networks"
`;

/** Points this process at a Podman of its own, which has only the base image and ends with the test file. */
export async function usePodman({ isRootless }: { isRootless: boolean }): Promise<void> {
  const folder = mkdtempSync(join(tmpdir(), "podman-"));
  const address = `unix://${folder}/podman.sock`;
  writeFileSync(join(folder, "containers.conf"), settingsFor(folder));
  const storage = [`--root=${folder}/data`, `--runroot=${folder}/run`, "--storage-driver=overlay"];
  // A PID namespace takes every helper process and mount along when it ends.
  const apart = ["--mount", "--pid", "--mount-proc", "--kill-child", "tini", "--"];
  const become = isRootless ? ["sh", "-ec", AS_NOBODY, "sh"] : [];
  const env = { CONTAINERS_CONF: join(folder, "containers.conf"), HOME: folder, XDG_RUNTIME_DIR: folder };
  const service = execa({ cwd: folder, env, reject: false, killSignal: "SIGKILL" })`unshare ${apart} ${become}
    podman ${storage} system service --time=0 ${address}`;
  after(async () => {
    service.kill();
    await service;
    rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
  });

  while ((await execa({ reject: false })`docker --host ${address} version`).failed) {
    const ended = await Promise.race([service, sleep(200)]);
    if (ended) throw new Error(`Podman did not start:\n${ended.stderr}`);
  }
  const base = process.env.MATRIX_BASE_IMAGE || "debian:bookworm-slim";
  await execa({ buffer: false })`docker save ${base}`.pipe`docker --host ${address} load`;
  // A build that is not trusted would ask for a bridge.
  Object.assign(process.env, { DOCKER_HOST: address, MATRIX_TRUST_BUILDS: "1" });
}
