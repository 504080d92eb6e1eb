"""finish.py PREFIX LAUNCHER LOCK: puts Python's commands in bin/, then proves that each package asked for works."""

import json
import re
import subprocess
import sys
import sysconfig
from importlib import metadata
from pathlib import Path

prefix, launcher, lock = map(Path, sys.argv[1:])
scripts = Path(sysconfig.get_path("scripts"))


def add_commands():
    commands = prefix / "bin"
    commands.mkdir(exist_ok=True)
    for name in ("python", "python3"):
        (commands / name).symlink_to(launcher)
    for script in scripts.iterdir():
        if script.is_dir() or script.name.startswith("python"):
            continue
        content = script.read_bytes()
        shebang = re.match(rb"#!.*python.*", content)
        if shebang and not script.is_symlink():
            script.write_bytes(b"#!" + bytes(launcher) + content[shebang.end() :])
        (commands / script.name).symlink_to(script)


def main_modules(distribution):
    """Its namesake or else the packages behind its commands, since a stray script or a command may need extras."""
    code = (file for file in distribution.files or [] if file.suffix in (".py", ".so"))
    modules = {name for name in (file.parts[0].partition(".")[0] for file in code) if name.isidentifier()}
    namesake = re.sub(r"[-.]", "_", distribution.metadata["Name"]).lower()
    commands = (entry for entry in distribution.entry_points if entry.group == "console_scripts")
    return (
        {module for module in modules if module.lower() == namesake}
        or {entry.module.partition(".")[0] for entry in commands}
        or modules - {"test", "tests", "docs", "examples"}
    )


def problem_with(name):
    distribution = metadata.distribution(name)
    modules = main_modules(distribution)
    has_programs = any(file.parts[0] == ".." for file in distribution.files or [])
    if not (modules or has_programs or distribution.requires):
        return "it holds no code. Check its name."
    for module in sorted(modules):
        run = subprocess.run([launcher, "-c", f"import {module}"], stdin=subprocess.DEVNULL, capture_output=True)
        if run.returncode != 0:
            return f"{module} cannot be imported:\n{run.stderr.decode(errors='replace')[-2000:]}"
    return None


add_commands()
# So that the Python processes that a harness starts for itself are isolated too.
isolate = f"import sys; sys.executable = {str(launcher)!r}"
# The prefix is read-only, so a unit's own code is made importable from there.
extend = "import site; site.addsitedir('/opt/matrix/harness-code/site-packages')"
Path(sysconfig.get_path("purelib"), "matrix.pth").write_text(f"{isolate}\n{extend}\n")

for requirement in json.loads(lock.read_text())["pip"]:
    name = re.match(r"[\w.-]+", requirement).group()
    has_marker = ";" in requirement
    problem = None if has_marker and not any(metadata.distributions(name=name)) else problem_with(name)
    if problem:
        sys.exit(f"The pip package {name} was installed, but {problem}")
