set -eu
. /dev/build/settings.sh
PYTHONPATH=/tools python3 /dev/build/conda.py lock /dev/build/request.json >python-lock.json
PYTHONPATH=/tools python3 /dev/build/conda.py install python-lock.json /python
/tools/bin/uv pip compile --quiet --python /python/bin/python3 --universal --generate-hashes --no-header --no-annotate \
  --constraints /dev/build/constraints.in --output-file requirements.lock /dev/build/requirements.in
