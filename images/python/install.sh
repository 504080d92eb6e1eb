set -eu
. /dev/build/settings.sh
prefix=/opt/matrix/harness
python=$prefix/python/bin/python3
scratch=$(mktemp -d)
export HOME="$scratch" TMPDIR="$scratch"
cd "$scratch"

PYTHONPATH=/dev/tools python3 /dev/build/conda.py install /dev/build/python-lock.json "$prefix/python"
/dev/tools/bin/uv pip install --quiet --python "$python" --require-hashes --no-deps -r /dev/build/requirements.lock

cd "$prefix/python"
rm -rf include share/doc share/info share/man lib/*.a lib/python3*/config-*/*.a
python3 -I /dev/build/relocate.py "$prefix" python
# Packages ship templates and samples that are not valid Python, which is no fault.
library=$("$python" -I -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
"$python" -I -m compileall -qq -f -j 0 -x '/tests?/' --invalidation-mode unchecked-hash "$library" 2>/dev/null || true

# Alone in its folder, so that a harness that puts its interpreter's folder on PATH hides no command of the task's.
install -D /dev/build/launcher.sh launcher/matrix-python
cd "$scratch"
launcher=$prefix/python/launcher/matrix-python
"$launcher" /dev/build/finish.py "$prefix" "$launcher" /dev/build/python-lock.json
rm -rf "$scratch"
