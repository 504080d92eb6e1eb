set -eu
. /dev/build/settings.sh
prefix=/opt/matrix/harness
python=$prefix/python/bin/python3
scratch=$(mktemp -d)
export HOME="$scratch" TMPDIR="$scratch"
cd "$scratch"

PYTHONPATH=/dev/tools python3 /dev/build/interpreter.py install /dev/build/python-lock.json "$prefix/python"
/dev/tools/bin/uv pip install --quiet --python "$python" --require-hashes --no-deps -r /dev/build/requirements.lock

cd "$prefix/python"
rm -rf include share/doc share/info share/man lib/*.a lib/python3*/config-*/*.a
python3 -I /dev/build/relocate.py "$prefix" python
# Checking sources by date would fail, because a layer rounds dates. A file that is not valid Python is no fault.
"$python" -I -m compileall -qq -f -j 0 --invalidation-mode unchecked-hash lib/python3.*[0-9] >/dev/null 2>&1 || true

# Alone in its folder, so that a harness that puts its interpreter's folder on PATH hides no command of the task's.
install -D /dev/build/launcher.sh launcher/matrix-python
cd "$scratch"
launcher=$prefix/python/launcher/matrix-python
"$launcher" /dev/build/finish.py "$prefix" "$launcher" /dev/build/python-lock.json
rm -rf "$scratch"
