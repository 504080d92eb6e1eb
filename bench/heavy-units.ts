/** One demanding unit as a whole process, beside a shell that does the same work with `docker run` and `tar`. */
import { randomBytes, randomUUID } from "node:crypto";
import { execa } from "execa";
import { remoteModel } from "../tests/support/agents.ts";
import { type Files, Project } from "../tests/support/project.ts";
import { startProvider } from "../tests/support/provider.ts";
import { median, timed } from "./support/measure.ts";

const ROUNDS = 3;

/** Each step sends the whole conversation again, with 3 kB of tool output more. */
const AGENT = `
import http.client, json, os, sys, urllib.parse
url = urllib.parse.urlparse(os.environ["OPENAI_BASE_URL"])
connection = http.client.HTTPConnection(url.hostname, url.port)
tools = [{"type": "function", "function": {"name": "bash", "parameters": {"type": "object"}}}]
messages = [{"role": "user", "content": "Go on."}]
for step in range(int(sys.argv[1])):
    body = json.dumps({"model": "any", "messages": messages, "tools": tools}).encode()
    connection.request("POST", "/v1/chat/completions", body, {"Content-Type": "application/json"})
    reply = json.load(connection.getresponse())["choices"][0]["message"]
    messages += [reply, {"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": f"{step} " + "output " * 430}]
open("out.txt", "w").write("done")
`;
const GRADER = `import os; open(os.environ["MATRIX_VERDICT_FILE"], "w").write(str(open("out.txt").read() == "done"))`;

const filesOf = (count: number, bytes: number): Files =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`part${n % 100}/file${n}`, randomBytes(bytes)]));

const CASES: Record<string, { files?: () => Files; steps?: number; script?: boolean }> = {
  small: {},
  "script grading": { script: true },
  "200 MB": { files: () => filesOf(4, 50e6) },
  "20,000 files": { files: () => filesOf(20_000, 2000) },
  "20,000 files, script grading": { files: () => filesOf(20_000, 2000), script: true },
  "300 steps": { steps: 300 },
};

await using provider = await startProvider(() => {
  provider.requests.length = 0;
  return { text: "Next.", toolCalls: [{ name: "bash", arguments: { command: "ls" } }] };
});

async function measure({ files, steps = 1, script }: (typeof CASES)[string]) {
  const workspace = Object.entries({ "seed.txt": "seed", ...files?.() });
  const project = new Project({
    "models.yaml": { models: { "stand-in": remoteModel(provider.url) } },
    "harnesses/loop/harness.yaml": { run: `python3 "$MATRIX_HARNESS_DIR/agent.py" ${steps}` },
    "harnesses/loop/agent.py": AGENT,
    "tasks/t/task.yaml": {
      prompt: "Go.",
      checks: [script ? { script: "check.py" } : { file: "out.txt", equals: "done" }],
    },
    "tasks/t/grader/check.py": GRADER,
    ...Object.fromEntries(workspace.map(([path, content]) => [`tasks/t/workspace/${path}`, content])),
  });
  const matrix = () => project.expect(0, "run", "--name", randomUUID());
  await matrix();
  const [{ unit, image, score }] = await project.sql(
    "SELECT unit, image, score FROM units JOIN attempts USING (run, unit)",
  );
  if (score !== 1) throw new Error("the unit failed, so its time means nothing");

  const container = (then: string) =>
    `docker run -i --rm --network none --log-driver none -w /w ${image} sh -c 'tar -x && ${then}'`;
  const byHand = [
    `tar -c -C tasks/t/workspace . | ${container("tar -c .")} > saved.tar && sync saved.tar`,
    `python3 harnesses/loop/agent.py ${steps}`,
    ...(script ? [`${container("python3 -c pass")} < saved.tar`] : []),
  ].join(" && ");
  const shell = () => execa("sh", ["-c", byHand], { cwd: project.path, env: { OPENAI_BASE_URL: provider.url } });

  const rounds: { matrix: number; shell: number }[] = [];
  for (let round = 0; round < ROUNDS; round++) rounds.push({ matrix: await timed(matrix), shell: await timed(shell) });
  return {
    matrix: median(rounds.map(({ matrix }) => matrix)),
    shell: median(rounds.map(({ shell }) => shell)),
    regrade: await timed(() => project.expect(0, "regrade")),
    show: await timed(() => project.expect(0, "show", `${unit}`)),
  };
}

const results = new Map<string, Awaited<ReturnType<typeof measure>>>();
for (const [name, unit] of Object.entries(CASES)) results.set(name, await measure(unit));

const [small] = results.values();
console.log(`Milliseconds, as whole processes, with a stand-in model; medians of ${ROUNDS} rounds`);
console.table(
  Object.fromEntries(
    results.entries().map(([name, result]) => [
      name,
      {
        ...Object.fromEntries(Object.entries(result).map(([key, ms]) => [key, Math.round(ms)])),
        ...(result !== small && {
          "beyond small: matrix ÷ shell": Number(
            ((result.matrix - small.matrix) / (result.shell - small.shell)).toFixed(2),
          ),
        }),
      },
    ]),
  ),
);
