// Turned on here rather than by a variable, which the agent's commands would inherit.
require("node:module").enableCompileCache?.(`${__dirname}/compile-cache`);

if (process.env.MATRIX_NODE_OPTIONS) {
  process.env.NODE_OPTIONS = process.env.MATRIX_NODE_OPTIONS;
  delete process.env.MATRIX_NODE_OPTIONS;
}
