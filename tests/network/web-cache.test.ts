import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { GUEST_DIR } from "../../src/sandbox/layout.ts";
import { promptRunner, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { selfSigned, startSite } from "./sites.ts";

const SECRET = "granted-value-0123456789";

test("every client of every unit gets one reply, over HTTPS too and after a resume, and no secret is kept", async () => {
  const [trusted, stranger] = await Promise.all([selfSigned(), selfSigned()]);
  let visits = 0;
  const count: Parameters<typeof startSite>[0] = ({ url, headers }, response) =>
    response.end(url === "/me" ? `you are ${headers.authorization}\n` : `visit ${++visits}\n`);
  using plain = await startSite(count);
  using secure = await startSite(count, trusted);
  using forged = await startSite(count, stranger);

  const clients = [
    "curl -fsS $url",
    `python3 -c "import sys, urllib.request as u; print(u.urlopen('$url').read().decode(), end='')"`,
    `${GUEST_DIR}/bin/matrix-guest --no-warnings -e "fetch('$url').then((r) => r.text()).then((t) => process.stdout.write(t))"`,
    'task-tool web_fetch "{\\"url\\": \\"$url\\"}"',
  ];
  const everyClient = (url: string) => `url=${url}; (${clients.join("; ")}) | grep . | uniq -c`;
  const project = new Project({
    ...promptRunner(),
    ...tasks({
      read: { prompt: `exec 2>&1; ${everyClient(secure.url)}; ${everyClient(plain.url)}; exit`, network: "public" },
      guarded: {
        prompt: `exec 2>&1; curl -sS -H "Authorization: $TOKEN" ${secure.url}/me; curl -sS ${secure.url}/me; curl -sS ${forged.url}; exit`,
        network: "public",
        host_env: { TOKEN: "required" },
      },
      elsewhere: { prompt: `exec 2>&1; curl -sS ${secure.url}; exit 0`, network: [plain.authority] },
      closed: { prompt: 'echo "trusts: $SSL_CERT_FILE"; ls /opt/matrix' },
    }),
  });
  project.env = { NODE_EXTRA_CA_CERTS: trusted.path, TOKEN: SECRET };
  const hosts = [plain, secure, forged].map(({ authority }) => authority).join();
  const run = ["run", "--allow-network", hosts, "--allow-env", "TOKEN", "--web-fetch", "--name"];
  await project.expect(0, ...run, "cached", "--web-cache");
  await project.expect(0, ...run, "cached", "--tasks", "read", "--repeats", "2");

  const rows = await project.sql("select units.task, answer from attempts join units using (run, unit)");
  const answersOf = (task: string) => rows.filter((row) => row.task === task).map(({ answer }) => String(answer));
  assert.deepEqual(
    answersOf("read").map((answer) => answer.replace(/\s+/g, " ").trim()),
    Array(2).fill("4 visit 1 4 visit 2"),
  );
  assert.equal(visits, 2);
  const [mine, anonymous, refusal = ""] = answersOf("guarded").join().split("\n");
  assert.deepEqual([mine, anonymous], ["you are [redacted]", "you are undefined"]);
  assert.partialDeepStrictEqual(JSON.parse(refusal), { error: { type: "certificate", retry: false } });
  assert.match(answersOf("elsewhere").join(), /403/);
  assert.doesNotMatch(answersOf("closed").join(), /\.pem/);

  const folder = join(project.path, "results/runs/cached");
  for (const file of readdirSync(folder, { recursive: true, withFileTypes: true }).filter((each) => each.isFile())) {
    const text = readFileSync(join(file.parentPath, file.name), "latin1");
    const bodies = [...text.matchAll(/"body":"([^"]*)"/g)].map(([, body = ""]) => Buffer.from(body, "base64"));
    assert.doesNotMatch(text + bodies.join(), new RegExp(`${SECRET}|PRIVATE KEY`), file.name);
  }

  await project.expect(0, ...run, "live", "--tasks", "closed");
  const { stderr } = await project.expect(2, ...run, "live", "--tasks", "read", "--web-cache");
  assert.match(stderr, /got results without --web-cache/);
});
