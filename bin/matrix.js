#!/usr/bin/env node
// npm links no command to a file that is missing, as the build is when it installs from git with scripts off.
import { createRequire } from "node:module";

// Importing node:fs would load its streams and promises, which is a tenth of the start.
const { existsSync } = createRequire(import.meta.url)("node:fs");

if (existsSync(new URL("../dist/matrix.js", import.meta.url))) {
  import("../dist/matrix.js");
} else {
  console.error(
    "error: matrix was installed from its source, and npm skipped the script that builds it. " +
      "Install it again with scripts allowed, or from the file that `npm pack` makes in a checkout.",
  );
  process.exitCode = 2;
}
