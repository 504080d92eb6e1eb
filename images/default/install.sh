set -eu
. /dev/build/settings.sh
guest=/opt/matrix/guest
scratch=$(mktemp -d)
cd "$scratch"

tar -xzf /dev/build/node.tgz package/bin/node &
unpacking=$!

apt-get update -qq --error-on=any
DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
  bash python3 curl git ca-certificates
# Unpacked rather than installed, so that they stay off the agent's PATH.
apt-get download -qq -o APT::Sandbox::User=root tini busybox-static patchelf
for package in *.deb; do dpkg-deb --extract "$package" debian; done
wait "$unpacking"

mkdir -p "$guest/bin"
mv package/bin/node "$guest/bin/matrix-guest"
mv debian/usr/bin/tini-static "$guest/bin/tini"
mv "$(find debian -type f -path '*/bin/busybox')" debian/usr/bin/patchelf "$guest/bin/"
chown -R 0:0 "$guest"
python3 -I /dev/build/relocate.py "$guest" bin

# Without -s, which QEMU does not support.
"$guest/bin/tini" -- "$guest/bin/busybox" env "$guest/bin/matrix-guest" --version
apt-get clean
rm -rf "$scratch" /var/lib/apt/lists/*
