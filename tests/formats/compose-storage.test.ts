import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { findTasks } from "../../src/catalog/tasks/find-tasks.ts";
import { taskDigest } from "../../src/plan/fingerprint.ts";
import { isSharedVolume } from "../../src/sandbox/docker/container-options.ts";
import { promptRunner } from "../support/agents.ts";
import { containersOf, docker, sandboxesOf, until } from "../support/containers.ts";
import { pytestImageName } from "../support/images.ts";
import { type Files, Project } from "../support/project.ts";

const image = await pytestImageName();

/** In the first Terminal-Bench's form, where the tests and the solution lie beside the Compose file. */
function taskWith(compose: object, files: Files = {}): Files {
  const all = {
    "task.yaml": { instruction: "true" },
    "docker-compose.yaml": compose,
    Dockerfile: `FROM ${image}\nWORKDIR /app\nRUN echo built > built.txt`,
    "run-tests.sh": "pytest -rA /tests",
    "tests/test_it.py": "def test_it(): assert open('/app/verdict').read() == 'fine\\n'",
    "solution.sh": "true",
    "data/rows.csv": "1",
    ...files,
  };
  return Object.fromEntries(Object.entries(all).map(([path, content]) => [`tasks/a/${path}`, content]));
}

const binding = (...volumes: unknown[]) => ({ services: { client: { volumes } } });
const read = async ({ path }: Project) => (await findTasks(join(path, "tasks")))[0];

test("a bind that leaves the task's folder, or gives away its tests, is refused", async () => {
  const cases: [object, RegExp][] = [
    ...["/etc", "~/.ssh", "..", "./data/../../b", "$HOME", "${UNSET}/data", "${UNSET:-/etc}"].map(
      (source): [object, RegExp] => [binding(`${source}:/x`), /not in that file's folder/],
    ),
    [binding({ type: "bind", source: "C:\\data", target: "/x" }), /not in that file's folder/],
    [binding("./link:/x"), /link is a link/],
    [binding("./link/inner:/x"), /link is a link/],
    ...["./tests", "./data/../tests/test_it.py", "./solution.sh", "./run-tests.sh"].map((source): [object, RegExp] => [
      binding(`${source}:/x`),
      /must stay hidden/,
    ]),
    ...["/", "/proc/1", "/opt/matrix/guest", "/x/../opt", "relative"].map((target): [object, RegExp] => [
      binding(`./data:${target}`),
      /none can be put at/,
    ]),
    [binding("a:/x", "b:/x/"), /two volumes at \/x/],
    [{ ...binding("a:/x"), volumes: { a: { external: true } } }, /kept outside/],
    [{ ...binding("a:/x"), volumes: { a: { driver_opts: { o: "bind", device: "/etc" } } } }, /kept outside/],
    [binding(...Array.from({ length: 129 }, (_, index) => `/x${index}`)), /over 128/],
  ];
  for (const [compose, reason] of cases) {
    const project = new Project(taskWith(compose));
    symlinkSync(project.path, join(project.path, "tasks/a/link"));
    assert.match((await read(project)).refusal ?? "", reason, JSON.stringify(compose));
  }
});

test("however a bind's source is spelt, it is refused or gives only the task's open files", async () => {
  let seed = 14;
  const pick = (all: string[]) => {
    seed = (seed * 48271) % 2147483647;
    return all[seed % all.length];
  };
  const project = new Project(taskWith({}));
  const parts = [".", "..", "", "a", "data", "tests", "solution.sh", "${X}", "${X:-tests}", "${X:-.}"];
  for (let turn = 0; turn < 150; turn++) {
    const source = `${pick([".", "", "data"])}/${pick(parts)}/${pick(parts)}`;
    project.write({ "tasks/a/docker-compose.yaml": binding(`${source}:/x`) });
    const { volumes = [], boundFiles = [] } = (await read(project)).environment;
    for (const { path } of [...volumes.flatMap(({ files = [] }) => files), ...boundFiles.map(({ file }) => file)]) {
      assert.match(path, /^(data|(data\/)?rows\.csv|Dockerfile|task\.yaml|docker-compose\.yaml)$/, source);
    }
  }
});

test("what is bound counts in the task's digest, and its place does not", async () => {
  const compose = { services: { client: { image: "a", volumes: ["./data:/data", "./one.txt:/one.txt"] } } };
  const digest = async (files: Files) =>
    taskDigest(await read(new Project(taskWith(compose, { "one.txt": "1", ...files }))));
  const digests = await Promise.all([{}, {}, { "data/rows.csv": "2" }, { "one.txt": "2" }].map(digest as never));
  assert.deepEqual([digests[0] === digests[1], new Set(digests).size], [true, 3]);
});

const volumesOf = async (project: Project, run: string) =>
  new Set(
    (await sandboxesOf(project, run)).flatMap(({ Mounts }) =>
      Mounts.flatMap(({ Name }) => (Name && !isSharedVolume(Name) ? Name : [])),
    ),
  );

const SERVER = "cp /app/secret.py /app/told; cp /drop/rows.csv /drop/copy.csv; cp /seed/rows.csv /app; sleep 999";
const SHARING = {
  services: {
    client: {
      volumes: ["shared:/app", "./data:/data", ".:/all:ro", "./secret.py:/etc/own.py:ro"],
      tmpfs: "/scratch:size=1M,mode=750",
    },
    api: {
      image,
      command: ["sh", "-c", SERVER],
      healthcheck: { test: "test -e /app/rows.csv" },
      volumes: ["shared:/app", "./secret.py:/app/secret.py", "./data:/drop", "./seed:/seed:ro"],
    },
  },
  volumes: { shared: null },
};
const SHARED_FILES = { "secret.py": "secret", "seed/rows.csv": "seeded" };

test("containers share volumes and get copies of the task's files, but for its tests and solution", async () => {
  const instruction = `set -ex
test "$(cat built.txt told rows.csv /data/copy.csv /etc/own.py /all/data/rows.csv | xargs)" = "built secretseeded1secret1"
test ! -s secret.py
test "$(ls /all | xargs)" = "Dockerfile data docker-compose.yaml secret.py seed task.yaml"
if touch /all/new; then exit; fi
test "$(stat -c %a /scratch) $(stat -fc %T /scratch)" = "750 tmpfs"
echo changed > /data/rows.csv
echo fine > verdict`;
  const files = taskWith(SHARING, { ...SHARED_FILES, "task.yaml": { instruction } });
  const project = new Project({ ...promptRunner(), ...files });
  await project.expect(0, "run", "--sealed", "--repeats", "2", "--concurrency", "1");
  assert.deepEqual(await project.sql("SELECT score FROM units"), [{ score: 1 }, { score: 1 }]);
});

test("no volume is left when the runner is killed", async () => {
  const files = taskWith(SHARING, { ...SHARED_FILES, "task.yaml": { instruction: "sleep 999" } });
  const project = new Project({ ...promptRunner(), ...files });
  const runner = project.matrix("run", "--sealed", "--name", "killed");
  // The third only fills the volumes that no other can write to.
  await until(async () => {
    const states = (await sandboxesOf(project, "killed").catch(() => [])).map(({ State }) => State);
    return states.join() === "running,running,running";
  });
  const made = await volumesOf(project, "killed");
  assert.equal(made.size, 4);
  runner.kill("SIGKILL");
  await until(async () => !(await docker.listVolumes()).Volumes?.some(({ Name }) => made.has(Name)));
  assert.deepEqual(await containersOf(project, "killed"), []);
});
