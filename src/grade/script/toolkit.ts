import { type FileEntry, filesUnder, inlineFile } from "../../catalog/files/files.ts";
import { BUSYBOX, GUEST_DIR } from "../../sandbox/layout.ts";

const TOOLKIT_DIR = "/opt/matrix/grading";
/** Only root may enter. */
const PRIVATE_DIR = `${TOOLKIT_DIR}/private`;
export const GRADER_DIR = `${PRIVATE_DIR}/grader`;
export const LAUNCHER = `${TOOLKIT_DIR}/launch`;

const NOBODY = 65534;

/**
 * Runs a script with a pipe as descriptor 3, then prints what went into the pipe, and nothing else, on stdout. A pipe
 * has no name to plant a file at and cannot be overwritten, and only a process that holds it or is root can add to it.
 */
const launcher = `#!${BUSYBOX} sh
${BUSYBOX} chown -Rh ${NOBODY}:${NOBODY} . && ${BUSYBOX} mkfifo ${PRIVATE_DIR}/pipe || exit
exec 3<> ${PRIVATE_DIR}/pipe
${BUSYBOX} rm ${PRIVATE_DIR}/pipe
export PATH="${TOOLKIT_DIR}/bin:$PATH" PYTHONPATH="${TOOLKIT_DIR}/python\${PYTHONPATH:+:$PYTHONPATH}"
${BUSYBOX} env "$@" >&2
status=$?
echo >&3
${BUSYBOX} dd bs=65536 count=1 <&3 2> /dev/null
exit $status
`;

/** The guest's Node.js drops the privileges, because no other tool is sure to be in the image. */
const asAgent = `#!${BUSYBOX} sh
unset MATRIX_VERDICT_FILE MATRIX_GRADER_DIR MATRIX_ANSWER_FILE MATRIX_TRAJECTORY_FILE
HOME=/tmp exec ${GUEST_DIR}/bin/matrix-guest -e '
process.setgroups([]);
process.setgid(${NOBODY});
process.setuid(${NOBODY});
process.execve("${BUSYBOX}", ["env", "--", ...process.argv.slice(1)], process.env);
' --no-warnings -- "$@" 3>&-
`;

/** Loaded before any script, when the search path still holds nothing of the workspace. */
const siteCustomize = `import sys
from importlib.machinery import PathFinder
from opcode import opmap

image_path = [path for path in sys.path if path.startswith((sys.prefix, sys.base_prefix))]
protected = {*getattr(sys, "stdlib_module_names", ()), "pytest", "_pytest", "pluggy", "pygments", "packaging"}

def is_dependency(frame):
    """Whether a protected module's own import statement is asking, as for an optional package that is absent."""
    while frame and frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    if not frame or frame.f_globals.get("__name__", "").partition(".")[0] not in protected:
        return False
    return frame.f_code.co_code[frame.f_lasti] == opmap["IMPORT_NAME"]

class ImageFirst:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if path is not None or not (name in protected or is_dependency(sys._getframe(1))):
            return None
        spec = PathFinder.find_spec(name, image_path)
        if spec is None:
            raise ModuleNotFoundError("No module named " + repr(name), name=name)
        return spec

sys.meta_path.insert(sys.meta_path.index(PathFinder), ImageFirst)
`;

export function toolkitFiles(graderFiles: readonly FileEntry[], answer: string, trajectory: string): FileEntry[] {
  return [
    { path: PRIVATE_DIR, type: "directory", mode: 0o700 },
    ...filesUnder(GRADER_DIR, graderFiles),
    inlineFile(`${PRIVATE_DIR}/answer.txt`, answer),
    inlineFile(`${PRIVATE_DIR}/trajectory.json`, trajectory),
    inlineFile(LAUNCHER, launcher, 0o755),
    inlineFile(`${TOOLKIT_DIR}/bin/as-agent`, asAgent, 0o755),
    inlineFile(`${TOOLKIT_DIR}/python/sitecustomize.py`, siteCustomize),
  ];
}

export const SCRIPT_VARIABLES = {
  MATRIX_VERDICT_FILE: "/dev/fd/3",
  MATRIX_GRADER_DIR: GRADER_DIR,
  MATRIX_ANSWER_FILE: `${PRIVATE_DIR}/answer.txt`,
  MATRIX_TRAJECTORY_FILE: `${PRIVATE_DIR}/trajectory.json`,
  PYTHONNOUSERSITE: "1",
  PYTHONDONTWRITEBYTECODE: "1",
  // Without this, pytest loads any plugin that a *.dist-info folder in the workspace or its pyproject.toml names.
  PYTEST_DISABLE_PLUGIN_AUTOLOAD: "1",
  PYTEST_ADDOPTS: "-c /dev/null --rootdir=. --confcutdir=/ -p no:cacheprovider",
};
