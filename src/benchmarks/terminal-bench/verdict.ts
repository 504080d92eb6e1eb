/** Terminal-Bench takes its verdict from what the tests print. Here awk reads that in the sandbox, where it is still whole. */
import { join, quote } from "shlex";
import { BUSYBOX } from "../../sandbox/layout.ts";
import { TESTS_FOLDER } from "../harbor/common.ts";
import { PANE } from "./shell.ts";

/** Every status line after the first summary counts, from any run of pytest. For one name, the last line counts. */
const PYTEST = String.raw`
!found && match(tolower($0), /=+[ \t]*short test summary info[ \t]*=+/) { found = 1; $0 = substr($0, RSTART + RLENGTH) }
found && /^FAILED/ && match($0, /.* - /) { $0 = substr($0, 1, RLENGTH - 3) }
found && match($0, /^[ \t]*:*(PASSED|SKIPPED|XFAIL|FAILED|XPASS|ERROR):*[ \t]+/) {
  name = substr($0, RLENGTH + 1)
  sub(/[ \t]+$/, "", name)
  if (index(name, "::")) name = substr(name, index(name, "::") + 2)
  if (name != "") failed[name] = $1 ~ /FAILED|XPASS|ERROR/
}
END { if (found) { verdict = 1; for (name in failed) if (failed[name]) verdict = 0 } }`;

const SWE_LANCER = `
{ $0 = tolower($0) }
/swe lancer success/ { success = 1 }
/swe lancer failure/ { failure = 1 }
/user_tool/ { tool = 1 }
/completed/ { completed = 1 }
END { verdict = success || (!failure && tool && completed) }`;

function betweenMarkers(benchmark: string, success: string): string {
  return String.raw`
!found && match($0, /${benchmark} results starts here/) { found = 1; $0 = substr($0, RSTART + RLENGTH) }
found { text = text $0 " " }
END {
  count = split(text, parts, "${benchmark} results ends here")
  if (count > 1) verdict = count == 2 && parts[1] ~ /^[ \t]*${success}[ \t]*$/
}`;
}

/** Each sets `verdict` to 1 or 0, or leaves it empty if the tests gave none. */
const PARSERS = {
  pytest: PYTEST,
  swebench: betweenMarkers("SWEBench", "PASSED"),
  sweperf: betweenMarkers("SWE-Perf", "PASSED"),
  mlebench: betweenMarkers("MLEBench", "ALL TESTS PASSED"),
  swelancer: SWE_LANCER,
};

export type ParserName = keyof typeof PARSERS;

export function isParserName(name: string): name is ParserName {
  return Object.hasOwn(PARSERS, name);
}

/**
 * Copies its input, reads it as a terminal shows it, and writes the verdict to `out`/reward.txt. It stops at a last line,
 * because a server that the tests started can hold the input open.
 */
export function awkProgramOf(parser: ParserName): string {
  return String.raw`$0 == "end of " out { exit }
{ print; fflush(); gsub("\033\\[[0-9;?]*[A-Za-z]", ""); sub(/\r+$/, ""); sub(/.*\r/, "") }${PARSERS[parser]}
END { print verdict > (out "/reward.txt") }`;
}

/** Pytest empties its log as it starts, and writes its report as it ends. It may do so as any user. */
const AWAIT_REPORT = `echo unused > "$out/log"; : > "$out/report"; chmod 666 "$out/log" "$out/report"; chmod 711 "$out"
options="--junitxml=$out/report -o log_file=$out/log"`;

/** The code under test can print a summary of its own, so a pass needs the report of a pytest that started to agree. */
const CHECK_REPORT = `read -r verdict < "$out/reward.txt"
if [ -s "$out/report" ]; then
  [ "$verdict" = 1 ] && ! grep -Eq '<(failure|error)[ >]' "$out/report" || echo 0 > "$out/reward.txt"
elif [ "$verdict" ] && ! grep -qx unused "$out/log"; then
  echo 0 > "$out/reward.txt"
fi`;

const RUN_TESTS = `[ -z "$1" ] || export PYTEST_ADDOPTS="$PYTEST_ADDOPTS $1"
COLUMNS=${PANE.columns} TEST_DIR=\${TEST_DIR:-${TESTS_FOLDER}} exec bash ${TESTS_FOLDER}/run-tests.sh`;

/** An inspection's command. `shell` runs the arguments that follow it. */
export function testCommand(parser: ParserName, shell: string[]): string {
  const begin = "out=$MATRIX_OUTPUT_DIR; unset MATRIX_OUTPUT_DIR options";
  const read = `{ ${join([...shell, "/bin/sh", "-c", RUN_TESTS, "sh"])} "$options"; echo; echo "end of $out"; } 2>&1 |
  ${BUSYBOX} awk -v out="$out" ${quote(awkProgramOf(parser))}`;
  return (parser === "pytest" ? [begin, AWAIT_REPORT, read, CHECK_REPORT] : [begin, read]).join("\n");
}
