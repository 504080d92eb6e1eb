import { createRequire } from "node:module";
import type { Ajv, ValidateFunction } from "ajv";
import { remembered } from "../../support/remembered.ts";

// Tasks are read synchronously, so this is how Ajv stays unloaded until a task has a schema.
const load = createRequire(import.meta.url);
const compilers = new Map<string, Ajv>();

/** JSON Schema 2020-12, or draft 7 if `$schema` says so. Throws on a misspelt keyword, which would accept anything. */
export function compileSchema(schema: Record<string, unknown>): ValidateFunction {
  const dialect = String(schema.$schema).includes("draft-07") ? "ajv" : "ajv/dist/2020.js";
  return remembered(compilers, dialect, () => newCompiler(dialect)).compile(schema);
}

function newCompiler(dialect: string): Ajv {
  const Compiler: typeof Ajv = load(dialect);
  return load("ajv-formats")(new Compiler({ strictTypes: false, strictTuples: false, addUsedSchema: false }));
}
