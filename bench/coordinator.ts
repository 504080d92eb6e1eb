/**
 * What the coordinator spends on each unit in flight. The coordinator is the real `matrix run`. The engine, its guests
 * and the provider are simulated in this process, and reached over TLS. An argument changes the number of units.
 */
import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import type { AddressInfo, Server } from "node:net";
import { join } from "node:path";
import { promptRunner, remoteModel, tasks } from "../tests/support/agents.ts";
import { makeCertificates } from "../tests/support/certificates.ts";
import { Project } from "../tests/support/project.ts";
import { CALLS } from "./simulation/agent.ts";
import { simulatedEngine } from "./simulation/engine.ts";
import { simulatedProvider } from "./simulation/provider.ts";
import { startMeasured, usageOf } from "./support/usage.ts";

const UNITS = Number(process.argv[2] ?? 1000);
const LIMIT_MB = Math.floor(1e9 / 2 ** 20);

const certificates = await makeCertificates();
const [cert, key] = ["engine.pem", "engine-key.pem"].map((name) => readFileSync(join(certificates, name)));

async function listening(server: Server): Promise<string> {
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }).unref(), "listening");
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

async function measure(units: number) {
  let descriptors = 0;
  const provider = simulatedProvider({ cert, key }, units, () => {
    descriptors = readdirSync(`/proc/${command.pid}/fd`).length;
  });
  const project = new Project({
    ...promptRunner("openai-chat"),
    ...tasks({ simulated: { prompt: "Work.", timeout: 3600 } }),
    "models.yaml": { models: { simulated: remoteModel(`https://${await listening(provider)}/v1`) } },
  });
  project.env = {
    DOCKER_HOST: `tcp://${await listening(simulatedEngine({ cert, key }))}`,
    DOCKER_TLS_VERIFY: "1",
    DOCKER_CERT_PATH: certificates,
    NODE_EXTRA_CA_CERTS: join(certificates, "ca.pem"),
  };
  const command = startMeasured(project, "run", "--name", "all", "--repeats", `${units}`, "--concurrency", `${units}`);
  const usage = await usageOf(command);

  const [{ passed }] = await project.sql(`SELECT count(*) AS passed FROM units WHERE score = 1 AND steps = ${CALLS}`);
  if (passed !== units) throw new Error(`only ${passed} of ${units} units made their calls and passed`);
  const files = ["records", "evidence"]
    .map((name) => join(project.path, "results", "runs", "all", name))
    .flatMap((folder) => readdirSync(folder).map((name) => statSync(join(folder, name)).blocks / 2));
  return { ...usage, descriptors, files: files.length, diskKb: files.reduce((sum, kb) => sum + kb) };
}

const [one, all] = [await measure(1), await measure(UNITS)];
const LABELS = {
  peakMb: "peak memory, MB",
  cpuSeconds: "CPU time, s",
  descriptors: "open files",
  files: "files written",
  diskKb: "disk, kB",
};
const row = (label: string, ...cells: string[]) =>
  console.log(label.padEnd(18) + cells.map((cell) => cell.padStart(16)).join(""));
console.log(`Simulated guests and provider, ${CALLS} streamed model calls for each unit.`);
row("", "1 unit", `${UNITS} at once`, "each further");
for (const [name, label] of Object.entries(LABELS) as [keyof typeof LABELS, string][]) {
  row(label, one[name].toFixed(1), all[name].toFixed(1), ((all[name] - one[name]) / (UNITS - 1)).toFixed(3));
}
if (UNITS <= 1000 && all.peakMb > LIMIT_MB) throw new Error(`the coordinator took over ${LIMIT_MB} MB`);
