# Defines `pip_install FOLDER`, which installs requirements.txt there with a pip that is itself never installed.
pip_install() {
  apt-get download -qq -o APT::Sandbox::User=root python3-pip-whl
  dpkg-deb --extract python3-pip-whl_*.deb pip
  python3 -I "$(find pip -name 'pip-*.whl')/pip" install --quiet --no-cache-dir --disable-pip-version-check \
    --require-hashes --target "$1" --requirement /dev/build/requirements.txt
}
