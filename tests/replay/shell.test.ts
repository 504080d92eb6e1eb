import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { before, test } from "node:test";
import { execa } from "execa";
import { assetPath } from "../../src/support/paths.ts";
import { FINISH, promptRunner, tasks } from "../support/agents.ts";
import { until } from "../support/containers.ts";
import { Project } from "../support/project.ts";

const project = new Project({
  ...promptRunner(),
  ...tasks({ t: `${FINISH}; rm gone.txt` }),
  "tasks/t/workspace/gone.txt": "The agent deletes this.",
});
const MATRIX = [process.execPath, assetPath("dist", "matrix.js")] as const;
let unit = "";

before(async () => {
  await project.expect(0, "run");
  unit = `${(await project.sql("SELECT unit FROM units"))[0]?.unit}`;
});

function shell(input: string | Uint8Array, ...command: string[]) {
  const options = { cwd: project.path, input, reject: false, encoding: "buffer", stripFinalNewline: false } as const;
  return execa(MATRIX[0], [MATRIX[1], "shell", unit, "--", ...command], options);
}

test("a command gets stdin, and gives back its bytes, its errors and its exit code", async () => {
  const bytes = randomBytes(3 * 2 ** 20);
  const { stdout, stderr, exitCode } = await shell(
    bytes,
    "sh",
    "-c",
    "cat; rm out.txt; echo 'it broke' > /dev/stderr; exit 7",
  );
  assert.deepEqual([bytes.equals(stdout), Buffer.from(stderr).toString(), exitCode], [true, "it broke\n", 7]);
});

test("a piped script finds the final workspace, and no network, gateway or key", async () => {
  const script =
    "ls; cat out.txt; ls /sys/class/net | grep -c eth; env | grep -ci 'api_key\\|proxy'; curl -s 127.0.0.1:29170";
  const { stdout, exitCode } = await shell(script);
  assert.deepEqual([Buffer.from(stdout).toString(), exitCode], ["out.txt\ndone\n0\n0\n", 7]);
});

test("a terminal has line editing, Ctrl-C and its size, and ends with the shell's exit code", async () => {
  const start = `stty cols 91 rows 23; tty > tty.txt; exec ${MATRIX.join(" ")} shell ${unit}`;
  const session = execa("script", ["-qec", start, "/dev/null"], { cwd: project.path, reject: false });
  let screen = "";
  session.stdout.on("data", (text) => (screen += text));
  const type = async (keys: string, expected: RegExp) => {
    screen = "";
    session.stdin.write(keys);
    await until(() => expected.test(screen));
  };
  await until(() => /[#$] $/.test(screen));
  await type("stty size\r", /23 91/);
  await type("at out.txxx\x7f\x7ft\x01c\r", /done/);
  await type("sh -c 'echo $((6 * 7)); exec sleep 999'\r", /42/);
  await type("\x03", /[#$] $/);
  await execa("sh", ["-c", 'stty -F "$(cat tty.txt)" cols 120 rows 40'], { cwd: project.path });
  await type("until stty size | grep '40 1..'; do sleep 0.1; done\r", /40 120/);
  await type("printf 'a\\377\\377b\\n'; exit 9\r", /a\ufffd\ufffdb/);
  assert.equal((await session).exitCode, 9);
});
