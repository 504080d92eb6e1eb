import { execa } from "execa";
import { assetPath } from "../../src/support/paths.ts";

export function runModule(source: string, cwd = assetPath()) {
  return execa(process.execPath, ["--input-type=module", "-e", source], { cwd });
}

/** The least that a command which reads results can cost. */
export function bareDuckDb() {
  return runModule(`
    const { DuckDBInstance } = await import("@duckdb/node-api");
    await (await (await DuckDBInstance.create(":memory:")).connect()).run("SELECT 1");`);
}
