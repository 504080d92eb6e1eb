import assert from "node:assert/strict";
import { cpSync, existsSync, readFileSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { execa } from "execa";
import { GUEST_DIR } from "../../src/sandbox/layout.ts";
import { FINISH, promptRunner, tasks } from "../support/agents.ts";
import { Project } from "../support/project.ts";
import { SITE_ADDRESS, SITE_FILES, startSite } from "./sites.ts";

const NODE = `${GUEST_DIR}/bin/matrix-guest`;

// Through any proxy, npm checks the certificate of a bare address against the name localhost.
const MAKE_SITE = `
  openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out ca.pem -subj /CN=site -addext subjectAltName=IP:${SITE_ADDRESS},DNS:localhost
  git init -q repo && git -C repo -c user.name=t -c user.email=t@example.com commit -qm first --allow-empty
  git -C repo update-server-info
  tar -czf tiny.tgz package
  cd wheel && python3 -m zipfile -c ../tiny-1.0-py3-none-any.whl tiny.py tiny-1.0.dist-info`;

test("curl, git, pip, npm, Python and Node.js reach a granted site through the gateway, over HTTP and HTTPS", async () => {
  const files = new Project(SITE_FILES);
  await execa("sh", ["-ec", MAKE_SITE], { cwd: files.path });
  const read = (name: string) => readFileSync(join(files.path, name));
  const serve: Parameters<typeof startSite>[0] = ({ url = "" }, response) => {
    const name = url.replace(/\?.*/, "").replace(/\/$/, ".html");
    if (name.endsWith(".html")) response.setHeader("content-type", "text/html");
    if (existsSync(join(files.path, name))) response.end(read(name));
    else response.writeHead(404).end();
  };
  using plain = await startSite(serve);
  using secure = await startSite(serve, { key: read("key.pem"), cert: read("ca.pem") });
  using hidden = await startSite(serve);

  const forBoth = (command: string) => ({
    prompt: `exec 2>&1; set -ex; for url in ${plain.url} ${secure.url}; do (cd $(mktemp -d); ${command}); done; ${FINISH}; exit`,
    network: "public",
    env: Object.fromEntries(
      ["SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT", "NODE_EXTRA_CA_CERTS"].map((name) => [
        name,
        "/workspace/ca.pem",
      ]),
    ),
  });
  const clients = {
    curl: forBoth(`curl -fsS $url/hello.txt | grep hello; curl -sS ${hidden.url} | grep "is refused"`),
    git: forBoth("git clone $url/repo/.git copy; git -C copy log | grep first"),
    pip: forBoth(
      "PYTHONPATH=$(ls /usr/share/python-wheels/pip-*) python3 -m pip install -t . -i $url/simple tiny; ls tiny.py",
    ),
    npm: forBoth(
      `${NODE} /workspace/npm/bin/npm-cli.js install --registry $url --no-audit --no-update-notifier --fetch-retries 0 $url/tiny.tgz; ls node_modules/tiny`,
    ),
    python: forBoth(`python3 -c "import urllib.request as u; print(u.urlopen('$url/hello.txt').read())" | grep hello`),
    node: forBoth(`${NODE} -e "fetch('$url/hello.txt').then((r) => r.text()).then(console.log)" | grep hello`),
    own: forBoth("curl -fsS $OPENAI_BASE_URL/models | grep careful"),
    tool: forBoth(`task-tool web_fetch "{\\"url\\": \\"$url/hello.txt\\"}" | grep hello`),
  };
  const project = new Project({
    ...promptRunner(),
    ...tasks(clients),
    ...Object.fromEntries(Object.keys(clients).map((id) => [`tasks/${id}/workspace/ca.pem`, read("ca.pem")])),
    "tasks/pip/image/Dockerfile":
      "ARG MATRIX_BASE_IMAGE\nFROM $MATRIX_BASE_IMAGE\nRUN apt-get update -qq && apt-get install -y -qq --no-install-recommends python3 python3-pip-whl",
  });
  const npm = join(realpathSync((await execa("which", ["npm"])).stdout), "../..");
  cpSync(npm, join(project.path, "tasks/npm/workspace/npm"), { recursive: true });
  project.env = { NODE_EXTRA_CA_CERTS: join(files.path, "ca.pem"), MATRIX_TRUST_BUILDS: "1" };
  await project.expect(0, "run", "--allow-network", `${plain.authority},${secure.authority}`, "--web-fetch");

  assert.deepEqual(
    await project.sql("select units.task, answer from attempts join units using (run, unit) where score < 1"),
    [],
  );
  assert.equal(hidden.requests.length, 0);
});
