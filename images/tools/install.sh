set -eu
. /dev/build/settings.sh

# With a pip that is itself never installed.
apt-get update -qq --error-on=any
apt-get download -qq -o APT::Sandbox::User=root python3-pip-whl
dpkg-deb --extract python3-pip-whl_*.deb pip
python3 -I "$(find pip -name 'pip-*.whl')/pip" install --quiet --no-cache-dir --disable-pip-version-check --no-compile \
  --require-hashes --target /tools --requirement /dev/build/requirements.txt
