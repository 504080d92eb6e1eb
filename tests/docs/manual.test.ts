import assert from "node:assert/strict";
import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { CommanderError } from "commander";
import Slugger from "github-slugger";
import { isScalar, parseDocument, visit } from "yaml";
import { gateFile } from "../../src/analysis/load/gate-file.ts";
import { sitesFile } from "../../src/benchmarks/webarena/sites.ts";
import { harnessFile } from "../../src/catalog/harnesses/harness.ts";
import { modelsFile } from "../../src/catalog/models/model.ts";
import { taskFile } from "../../src/catalog/tasks/native.ts";
import { variantFile } from "../../src/catalog/tasks/variant.ts";
import { YamlFile } from "../../src/catalog/yaml/yaml-file.ts";
import { createProgram } from "../../src/cli/program.ts";
import { runReadOnly } from "../../src/results/read-only-query.ts";
import { messageOf } from "../../src/support/errors.ts";
import { assetPath } from "../../src/support/paths.ts";
import { codeIn, PAGES, tokensOf, yamlExamples } from "../support/manual.ts";
import { leavesOf, matrixCallsIn, parseOnly } from "../support/parser.ts";
import { Project } from "../support/project.ts";
import { writeRun } from "../support/synthetic-results.ts";

/** Fails with every example that `check` throws on, or if there are so few that they cannot have been found. */
async function checkAll<Example extends { page: string }>(
  examples: Example[],
  atLeast: number,
  check: (example: Example) => unknown,
) {
  assert.ok(examples.length >= atLeast, `only ${examples.length} examples were found`);
  const problems: string[] = [];
  for (const example of examples) {
    await Promise.try(check, example).catch((error) =>
      problems.push(`${JSON.stringify(example).slice(0, 200)}: ${messageOf(error)}`),
    );
  }
  assert.deepEqual(problems, []);
}

function pipelineScripts(): { page: string; text: string }[] {
  return globSync("docs/ci/*.yml", { cwd: assetPath() }).flatMap((page) => {
    const scripts: { page: string; text: string }[] = [];
    visit(parseDocument(readFileSync(assetPath(page), "utf8")), (_, node) => {
      if (isScalar(node) && /matrix /.test(String(node.value))) scripts.push({ page, text: String(node.value) });
    });
    return scripts;
  });
}

const calls = [...codeIn("sh"), ...pipelineScripts()].flatMap(({ page, text }) =>
  matrixCallsIn(text).map((args) => ({ page, args })),
);

function parseAllowing(codes: RegExp, args: string[]): void {
  try {
    parseOnly(args);
  } catch (error) {
    if (!(error instanceof CommanderError && (error.exitCode === 0 || codes.test(error.code)))) throw error;
  }
}

test("each command's help has an example of that command, which the parser accepts", () => {
  for (const command of leavesOf(createProgram())) {
    let help = "";
    command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
    const examples = matrixCallsIn(help.split(/\nExamples?:\n/)[1] ?? "");
    assert.ok(
      examples.map((args) => parseOnly(args)?.name()).includes(command.name()),
      `${command.name()} has no example`,
    );
  }
});

test("the parser accepts every command in the manual", () =>
  checkAll(calls, 60, ({ args }) => parseAllowing(/^$/, args)));

test("every command and flag that a sentence names exists", () => {
  const mentions = PAGES.flatMap((page) =>
    tokensOf(page, "codespan").flatMap(({ text }) =>
      matrixCallsIn(text.replace(/[[\]…]/g, "")).map((args) => ({ page, args })),
    ),
  );
  return checkAll(mentions, 20, ({ args }) => parseAllowing(/missing|help|invalidArgument/i, args));
});

test("every YAML example fits the schema of its file", () => {
  const schemas = {
    models: modelsFile,
    harness: harnessFile,
    task: taskFile,
    variant: variantFile,
    gate: gateFile,
    webarena: sitesFile,
  };
  return checkAll(yamlExamples(), 25, ({ kind, data }) =>
    new YamlFile(kind, JSON.stringify(data)).parse(schemas[kind]),
  );
});

test("every query runs", async () => {
  const project = new Project();
  const results = join(project.path, "results");
  await writeRun(results, { tasks: ["a"], outcome: () => ({ score: 0.5, toolCalls: [{ name: "bash" }] }) });
  const queries = [
    ...codeIn("sql"),
    ...calls.flatMap(({ page, args: [command, text] }) => (command === "sql" ? { page, text } : [])),
  ];
  // A query may name files from the project's folder.
  process.chdir(project.path);
  await checkAll(queries, 8, ({ text }) => runReadOnly(results, text));
});

test("every relative link leads to a file, and every anchor to a heading", () => {
  const links = PAGES.flatMap((page) =>
    [...tokensOf(page, "link"), ...tokensOf(page, "image")].map(({ href }) => ({ page, href })),
  );
  return checkAll(
    links.filter(({ href }) => !URL.canParse(href)),
    100,
    ({ page, href }) => {
      const [file, anchor] = href.split("#");
      const target = file ? join(dirname(page), file) : page;
      assert.ok(existsSync(assetPath(target)), "no such file");
      if (!anchor) return;
      const slugger = new Slugger();
      assert.ok(
        tokensOf(target, "heading").some(({ text }) => slugger.slug(text) === anchor),
        "no such heading",
      );
    },
  );
});

test("the README leads to every page of the manual", () => {
  const linked = tokensOf("README.md", "link").map(({ href }) => href.replace(/#.*/, ""));
  assert.deepEqual(
    PAGES.filter((page) => page.startsWith("docs/") && !linked.includes(page)),
    [],
  );
});
