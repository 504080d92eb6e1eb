import assert from "node:assert/strict";
import { cpSync, mkdtempDisposableSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { execa } from "execa";
import { openDatabase } from "../../src/results/database.ts";
import { publishResults } from "../../src/results/publish.ts";
import { sqlString } from "../../src/results/sql-text.ts";
import { TABLE_NAMES } from "../../src/results/tables/views.ts";
import { assetPath } from "../../src/support/paths.ts";

const DERIVED = /^(matrix\.duckdb|cache$|snapshots$|journal-)/;

/** That `matrix.duckdb` has the very rows of one that is made from nothing but the records. */
export async function assertAsIfNew(results: string, message = ""): Promise<void> {
  using scratch = mkdtempDisposableSync(join(dirname(results), "anew-"));
  cpSync(results, scratch.path, { recursive: true, filter: (path) => !DERIVED.test(basename(path)) });
  await publishResults(scratch.path);
  using database = await openDatabase();
  for (const [name, folder] of Object.entries({ kept: results, anew: scratch.path }))
    await database.run(`ATTACH ${sqlString(join(folder, "matrix.duckdb"))} AS ${name} (READ_ONLY)`);
  for (const table of [...TABLE_NAMES, "aggregates"]) {
    const rowsIn = async (name: string) =>
      (
        await database.run(`SELECT left(to_json(t), 2000) || md5(to_json(t)) FROM ${name}.${table} t ORDER BY 1`)
      ).getRows();
    assert.deepEqual(await rowsIn("kept"), await rowsIn("anew"), `${table} differs. ${message}`);
  }
}

export function publishInAnotherProcess(results: string) {
  const module = JSON.stringify(assetPath("src/results/publish.ts"));
  const source = `import(${module}).then(({ publishResults }) => publishResults(process.argv[1]))`;
  return execa(process.execPath, ["-e", source, results]);
}

/** Another process that opens the file and runs `first`. Once its input ends, it prints the rows of `last`. */
export async function openNotebook(file: string, access: "READ_ONLY" | "READ_WRITE", first: string, last = first) {
  const source = `
    const [file, access_mode, first, last] = process.argv.slice(1);
    const { DuckDBInstance } = await import("@duckdb/node-api");
    const connection = await (await DuckDBInstance.create(file, { access_mode })).connect();
    await connection.run(first);
    process.send("open");
    await process.stdin.toArray();
    console.log((await connection.runAndReadAll(last)).getRows().join());`;
  const notebook = execa(process.execPath, ["--input-type=module", "-e", source, file, access, first, last], {
    cwd: assetPath(),
    ipc: true,
    reject: false,
  });
  await notebook.getOneMessage();
  return {
    async close() {
      notebook.stdin.end();
      return (await notebook).stdout;
    },
    async crash() {
      notebook.kill("SIGKILL");
      await notebook;
    },
  };
}
