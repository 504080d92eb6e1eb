import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { stringify } from "yaml";
import { readGatePolicy } from "../../src/analysis/load/gate-file.ts";
import { contentOf } from "../../src/catalog/files/files.ts";
import { loadCatalog } from "../../src/catalog/project.ts";
import { makePlan } from "../../src/plan/plan.ts";
import { answering, arenaFile } from "../formats/webarena-support.ts";
import { markdownTask } from "../support/markdown-task.ts";
import { type Files, Project } from "../support/project.ts";

const PROMPT = "Add up the café's sales.\nThen stop.\n";
const jsonl = (row: object) => `${JSON.stringify(row)}\n`;

/** One of every kind of file that a person writes or downloads. */
const DEFINITIONS: Record<string, string> = {
  "models.yaml": "models:\n  careful:\n    api: scripted\n",
  "gate.yaml": "regressions: fail\nfloors:\n  - min: 0.5\n",
  "harnesses/mine/harness.yaml": stringify({ api: "none", run: "cd /\necho hi\n" }),
  "tasks/native/task.yaml": stringify({ prompt: PROMPT, setup: "cd /\ntrue\n", checks: [{ file: "a" }] }),
  "tasks/paw/task_one.md": markdownTask({}, { Prompt: PROMPT }),
  "tasks/harbor/task.toml": "[agent]\ntimeout_sec = 90.0\n",
  "tasks/harbor/instruction.md": PROMPT,
  "tasks/bench/task.yaml": stringify({ instruction: PROMPT, parser_name: "pytest" }),
  "tasks/pack.yaml": stringify({
    pack: { name: "library", version: "1.0.0" },
    scenarios: [
      { id: "s", title: "A", input: PROMPT, metrics: { task_completion: {} }, expected: { type: "exact", value: "4" } },
    ],
  }),
  "tasks/gaia/metadata.jsonl": jsonl({ task_id: "sum", Question: PROMPT, Level: 1, "Final answer": "4" }),
  "tasks/swe.jsonl": jsonl({
    instance_id: "example__calc-1",
    repo: "example/calc",
    problem_statement: PROMPT,
    FAIL_TO_PASS: '["a"]',
    PASS_TO_PASS: "[]",
    log_parser: "parse_log_django",
    eval_script: ": '>>>>> Start Test Output'\nrun\n: '>>>>> End Test Output'",
  }),
  "tasks/arena/test.json": arenaFile([{ start_url: "http://forum.example", ...answering({ exact_match: "4" }) }]),
};
const SCRIPTS = Object.fromEntries(
  [
    "harnesses/mine/agent.sh",
    "tasks/native/solution/solve.sh",
    "tasks/harbor/tests/test.sh",
    "tasks/bench/run-tests.sh",
  ].map((path) => [path, "#!/bin/sh\ntrue\n"]),
);
const OTHERS = { "tasks/harbor/environment/Dockerfile": "FROM base\n", "tasks/bench/Dockerfile": "FROM base\n" };

async function load(files: Files) {
  const { path } = new Project({ ...OTHERS, ...files });
  return { path, plan: makePlan(await loadCatalog(path, {})) };
}

async function resultOf(files: Files) {
  const { path, plan } = await load(files);
  return {
    digests: [...plan.models, ...plan.harnesses].map(({ name, digest }) => [name, digest]),
    tasks: plan.tasks.map(({ id, format, prompt, digest, gradingDigest }) =>
      // Its whole folder is the context of its image.
      format === "terminal-bench" ? [id, format, prompt] : [id, format, digest, gradingDigest],
    ),
    gate: readGatePolicy(join(path, "gate.yaml")),
  };
}

function saved(files: Record<string, string>, save: (text: string, path: string) => string | Buffer): Files {
  return Object.fromEntries(Object.entries(files).map(([path, text]) => [path, save(text, path)]));
}

const crlf = (text: string) => text.replaceAll("\n", "\r\n");
const utf16 = (text: string) => Buffer.from(`\ufeff${crlf(text)}`, "utf16le");
const onYaml = (save: (text: string) => string) =>
  saved(DEFINITIONS, (text, path) => (path.endsWith(".yaml") ? save(text) : text));
const renamed = (rename: (path: string) => string) =>
  Object.fromEntries(
    Object.entries(DEFINITIONS).map(([path, text]) => [path.includes("/") ? rename(path) : path, text]),
  );
/** The folder of a harness is its code, and goes as it is. */
const beside = (names: (name: string) => string[]) => ({
  ...DEFINITIONS,
  ...Object.fromEntries(
    Object.entries(DEFINITIONS)
      .filter(([path]) => !path.startsWith("harnesses/"))
      .flatMap(([path, text]) => {
        const at = path.lastIndexOf("/") + 1;
        return names(path.slice(at)).map((name) => [path.slice(0, at) + name, text]);
      }),
  ),
});

const WAYS: Record<string, Files> = {
  "a BOM": saved({ ...DEFINITIONS, ...SCRIPTS }, (text) => `\ufeff${text}`),
  "Windows line ends": saved({ ...DEFINITIONS, ...SCRIPTS }, crlf),
  "UTF-16": saved(DEFINITIONS, utf16),
  "big-endian UTF-16": saved(DEFINITIONS, (text) => utf16(text).swap16()),
  "spaces and tabs after keys and dashes": saved(DEFINITIONS, (text, path) =>
    path.endsWith("instruction.md") ? text : text.replace(/(\w:|^[[{].*[\]}]|^---|^## .*)$/gm, "$1 \t"),
  ),
  "empty documents around YAML": onYaml((text) => `---\n# Notes\n---\n${text}---\n`),
  ".yml": renamed((path) => path.replace(/\.yaml$/, ".yml")),
  "names in capitals": renamed((path) =>
    path.replace(/\.\w+$|(task|harness|instruction|metadata)\.\w+$/, (name) => name.toUpperCase()),
  ),
  "the files of macOS": beside((name) => [`._${name}`, ".DS_Store"]),
  "editors' backups": beside((name) => [`${name}~`, `${name}.bak`, `${name}.orig`, `#${name}#`, `.${name}.swp`]),
};

const clean = await resultOf({ ...DEFINITIONS, ...SCRIPTS });

test("the clean project holds a task of every format", () => {
  assert.equal(new Set(clean.tasks.map(([, format]) => format)).size, 8, clean.tasks.join("\n"));
});

for (const [way, files] of Object.entries(WAYS)) {
  test(`with ${way}, every format gives the same digests`, async () => {
    assert.deepEqual(await resultOf({ ...SCRIPTS, ...files }), clean);
  });
}

const TASK = "prompt: Go.\nchecks: [{ file: a }]\n";
const REFUSED: Record<string, [Files, RegExp]> = {
  "tabs as indentation": [{ "models.yaml": "models:\n\tm: { api: scripted }\n" }, /:2:1: .*Indent with spaces/],
  "two documents": [{ "tasks/native/task.yaml": `${TASK}---\n${TASK}` }, /:3:1: a second document starts here/],
  "a value in capitals": [{ "harnesses/mine/harness.yaml": "run: x\napi: None\n" }, /api: .*Did you mean "none"/],
  "a model's api in capitals": [{ "models.yaml": "models:\n  m: { api: Scripted }\n" }, /m\.api: .*scripted/],
  "a TOML value in capitals": [{ "tasks/harbor/task.toml": '[agent]\nnetwork_mode = "Public"' }, /mean "public"/],
  "Latin-1": [{ "tasks/harbor/instruction.md": Buffer.from(PROMPT, "latin1") }, /instruction.md: is not UTF-8/],
  "a shell script in UTF-16": [{ "tasks/native/solution/solve.sh": utf16("true\n") }, /solve.sh: is UTF-16/],
  "a grader in UTF-16": [
    { "tasks/native/task.yaml": "prompt: Go.\nchecks: [{ script: a.py }]", "tasks/native/grader/a.py": utf16("pass") },
    /is UTF-16/,
  ],
  "a grader with no ending and Windows line ends": [
    { "tasks/native/task.yaml": "prompt: Go.\nchecks: [{ script: a }]", "tasks/native/grader/a": "#!/bin/sh\r\n" },
    /Windows line ends/,
  ],
};

for (const [name, [files, message]] of Object.entries(REFUSED)) {
  test(`${name} gets a message that names the cause`, async () => {
    await assert.rejects(load({ ...DEFINITIONS, ...SCRIPTS, ...files }), message);
  });
}

test("a workspace's files and an installer's archive keep every byte", async () => {
  const fixtures = { "a.sh": Buffer.from("\ufeffa\r\n"), "b.csv": utf16("a,b\n"), "._c": Buffer.from("\0\r\n") };
  const installer = Buffer.from("#!/bin/sh\nexit\n\x1f\x8b\0\r\n", "latin1");
  const { plan } = await load({
    ...DEFINITIONS,
    ...SCRIPTS,
    ...Object.fromEntries(Object.entries(fixtures).map(([name, bytes]) => [`tasks/native/workspace/${name}`, bytes])),
    "tasks/native/solution/install.sh": installer,
  });
  const { files = [], solution = [] } = plan.tasks.find(({ id }) => id === "native") ?? {};
  const contents = [...files, ...solution].flatMap((file) =>
    file.type === "file" || file.type === "inline" ? [[file.path, contentOf(file)]] : [],
  );
  assert.partialDeepStrictEqual(Object.fromEntries(contents), { ...fixtures, "install.sh": installer });
});
