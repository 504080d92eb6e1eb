/** Terminal-Bench types everything into tmux, so the agent and the tests start from an interactive login shell. */
import { join } from "shlex";
import { BUSYBOX, UNIT_DIR } from "../../sandbox/layout.ts";

export const PANE = { columns: 160, rows: 40 };

const SAVED_SHELL = `${UNIT_DIR}/shell.sh`;

/** Takes the shell's flags as $0. What the start-up files print is dropped, since it is neither an answer nor a verdict. */
const START_SHELL = `: "\${SHELL:=$(${BUSYBOX} awk -F: -v id="$(${BUSYBOX} id -u)" '$3 == id { print $7; exit }' /etc/passwd)}"
case \${SHELL##*/} in bash | zsh | ksh | dash | ash) ;; *) SHELL=/bin/sh ;; esac
[ -x "$SHELL" ] || SHELL=/bin/sh
export SHELL TERM=screen
exec "$SHELL" "$0" 'exec "$@" >&3 2>&4 3>&- 4>&-' sh "$@" 3>&1 4>&2 >/dev/null 2>&1`;

/** Each of these runs the arguments that follow it. */
export const SAVE_SHELL = ["/bin/sh", "-c", `export -p > ${SAVED_SHELL}; exec "$@"`, "sh"];
export const SAVED_SHELL_AGAIN = ["/bin/sh", "-c", `. ${SAVED_SHELL}; cd "$PWD"; exec "$@"`, "sh"];

/** To record a session, asciinema starts a second shell inside the login shell. */
export function newShell(isRecorded: boolean): string[] {
  return ["-lic", ...(isRecorded ? ["-ic"] : [])].flatMap((flags) => ["/bin/sh", "-c", START_SHELL, flags]);
}

export const SAVE_SHELL_COMMAND = join(SAVE_SHELL);
