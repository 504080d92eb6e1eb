#!/usr/bin/env node
// Nothing here, or in what it imports, may need a new Node.js.
import module from "node:module";
import { cachePath } from "../support/paths.ts";
import { requireNode } from "../support/require-node.js";
import { EXIT } from "./exit-codes.ts";

try {
  requireNode();
} catch (error) {
  console.error(`error: ${(error as Error).message}`);
  process.exit(EXIT.badInput);
}
// Not in the shared temporary folder, which is the default: whoever can write the cache can run code.
module.enableCompileCache(cachePath("compiled"));
module.createRequire(import.meta.url)("./cli.cjs");
