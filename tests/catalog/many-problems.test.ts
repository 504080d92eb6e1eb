import assert from "node:assert/strict";
import { test } from "node:test";
import * as z from "zod";
import { YamlFile } from "../../src/catalog/yaml/yaml-file.ts";

test("a file with thousands of problems lists the first fifty, and counts the rest", () => {
  const file = new YamlFile("task.yaml", Array.from({ length: 5000 }, (_, key) => `k${key}: 1`).join("\n"));
  assert.throws(() => file.parse(z.strictObject({})), {
    message: /^(task\.yaml:\d+:1: .*\n){50}task\.yaml: and 4950 more problems\.$/,
  });
});
