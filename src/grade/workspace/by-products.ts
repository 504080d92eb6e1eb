/** What running, testing or linting code leaves beside it, unasked. */
const RESIDUE = [
  /(^|\/)__pycache__(\/[^/]+\.pyc(\.\d+)?)?$/,
  /(^|\/)\.(pytest_cache|mypy_cache|ruff_cache|hypothesis|nyc_output|sass-cache|phpunit\.cache|gradle)(\/|$)/,
  /(^|\/)node_modules\/\.(cache|vite|vite-temp|vitest)(\/|$)/,
  // Of Cargo, Maven and .NET, by the tools' own names: `target` or `bin` alone could hold anything.
  /(^|\/)target\/(debug|tmp|CACHEDIR\.TAG|\.rustc_info\.json|(test-)?classes|generated-(test-)?sources|maven-status|surefire-reports)(\/|$)/,
  /(^|\/)(bin|obj)\/Debug(\/|$)/,
  /(^|\/)\.(coverage(\.[^/]+\.\w+)?|eslintcache|phpunit\.result\.cache|rspec_status|DS_Store)$/,
  /\.(class|o|tsbuildinfo)$/,
];

/** No cache holds these, so one that is found there was planted. */
const PLANTED = /\.(py|pth|sh)$/;

/** Too large to show, and mostly written by tools. An edit can hide here too, as a git hook or a package can. */
const BULK = /(^|\/)(\.git|\.venv|node_modules)\//;

/** Whether a new file or folder at this path is no edit. */
export function isResidue(path: string): boolean {
  return RESIDUE.some((pattern) => pattern.test(path)) && !PLANTED.test(path);
}

export function isBulk(path: string): boolean {
  return BULK.test(path);
}

/** Made by tools rather than by the agent, and so not worth listing. */
export function isByProduct(path: string): boolean {
  return isBulk(path) || isResidue(path);
}
