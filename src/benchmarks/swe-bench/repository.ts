/** Prepares an instance's repository for the agent, and takes the agent's diff from it afterwards. */
import { quote } from "shlex";
import { inlineFile } from "../../catalog/files/files.ts";
import type { Environment, Inspection } from "../../catalog/tasks/task.ts";
import { MODEL_PATCH } from "./names.ts";

/** A git folder of our own, so that nothing the agent does to `.git`, its commits or its settings changes the diff. */
const SNAPSHOTS = "/opt/matrix/snapshots";
const INSPECTION_FOLDER = "/opt/matrix/inspection";
/** The most that is kept of an inspection's output. */
const MAX_PATCH_BYTES = 16 * 2 ** 20;
const LARGE_FILE_BYTES = 2 ** 20;

/**
 * `snapshot` notes the files of the workspace and of every repository within it as one plain tree, since git would note
 * a submodule as just its commit. A file that a repository ignores counts only if that repository tracks it.
 */
const FUNCTIONS = String.raw`set -euo pipefail
ours() { git --git-dir=${SNAPSHOTS}/git --work-tree=. "$@"; }
repositories() { printf '.\0'; find . -name .git -prune ! -path ./.git -printf '%h\0' 2>/dev/null || true; }
add() {
  while IFS= read -rd '' path; do
    if [[ -f $1/$path || -L $1/$path ]]; then printf '%s\0' "$1/$path"; fi
  done | ours update-index --add --replace -z --stdin
}
snapshot() {
  ours add --update
  repositories | while IFS= read -rd '' folder; do
    (
      cd "$folder" 2>/dev/null || exit 0
      GIT_INDEX_FILE=${SNAPSHOTS}/no-index ours ls-files -z --others --exclude-standard
      git ls-files -z --cached --ignored --exclude-standard 2>/dev/null || true
    ) | add "$folder"
  done
}`;

/** Drops all that no HEAD can reach, where the real fix may lie, and notes the files that the agent starts from. */
const PREPARE = `${FUNCTIONS}
repositories | while IFS= read -rd '' folder; do (
  cd "$folder"
  git config --global --add safe.directory "$PWD"
  [[ $folder == . ]] || git rev-parse -q --verify HEAD >/dev/null || exit 0
  for remote in $(git remote); do git remote remove "$remote"; done
  past=$(git for-each-ref --merged HEAD --format='delete %(refname)' refs/heads refs/tags)
  git for-each-ref --format='delete %(refname)' | { grep -vxF -e "$past" || true; } | git update-ref --no-deref --stdin
  rm -rf "$(git rev-parse --git-dir)"/{logs,FETCH_HEAD,ORIG_HEAD,objects/info/commit-graph*,objects/pack/*.keep}
  git repack -adq
  git prune
) </dev/null; done
git init -q --bare --template= ${SNAPSHOTS}/git
mkdir ${SNAPSHOTS}/git/info
echo '* -text -filter -ident -working-tree-encoding' > ${SNAPSHOTS}/git/info/attributes
ours config core.compression 1
snapshot
ours write-tree > ${SNAPSHOTS}/start`;

const TAKE_DIFF = String.raw`${FUNCTIONS}
start=$(cat ${SNAPSHOTS}/start)
patch=$MATRIX_OUTPUT_DIR/${MODEL_PATCH}
fits() { (( $(wc -c < "$patch") <= ${MAX_PATCH_BYTES} )); }
take() { ours diff-index --cached --binary -p "$start" > "$patch"; }

snapshot
# The gold patch shows that these files are part of a fix, even if git ignores them.
while IFS= read -rd '' path; do
  if [[ $path -nt ${SNAPSHOTS}/start ]]; then printf '%s\0' "$path"; fi
done < ${INSPECTION_FOLDER}/gold-paths | add .
take
# Large new files are leavings, such as a log or a core dump.
if ! fits; then
  ours diff-index --cached --name-only -z --diff-filter=A "$start" | while IFS= read -rd '' path; do
    if [[ -f $path ]] && (( $(wc -c < "$path") > ${LARGE_FILE_BYTES} )); then printf '%s\0' "$path"; fi
  done | ours update-index --force-remove -z --stdin
  take
fi
# Evidence is text, so a change that is not UTF-8 makes the whole diff binary.
if ! iconv -f UTF-8 -t UTF-8 "$patch" &>/dev/null; then
  echo '* -diff' >> ${SNAPSHOTS}/git/info/attributes
  take
fi
fits || { echo "The diff is over ${MAX_PATCH_BYTES / 2 ** 20} MB." >&2; exit 1; }`;

export const PREPARED_REPOSITORY = {
  folders: [SNAPSHOTS],
  setup: `bash -c ${quote(PREPARE)}`,
} satisfies Partial<Environment>;

export function diffInspection(goldPatch: string): Inspection {
  const goldPaths = pathsIn(goldPatch).map((path) => `${path}\0`);
  return {
    command: `bash ${INSPECTION_FOLDER}/take-diff.sh`,
    files: [inlineFile("take-diff.sh", TAKE_DIFF), inlineFile("gold-paths", goldPaths.join(""))],
    folder: INSPECTION_FOLDER,
    outputs: [MODEL_PATCH],
    timeoutSeconds: 600,
    env: {},
    keepsProcesses: false,
    mustSucceed: true,
  };
}

/** The files that a patch writes. */
export function pathsIn(patch: string): string[] {
  return [...patch.matchAll(/^\+\+\+ b\/([^\t\n]+)/gm)].flatMap(([, path]) => path ?? []);
}
