set -eu
. /dev/build/npm.sh
prefix=/opt/matrix/harness
mkdir -p "$prefix/bin" "$prefix/node"
cd "$prefix"
cp /dev/build/package.json /dev/build/package-lock.json .
npm ci --ignore-scripts

# Under another name, so that a harness that puts its interpreter's folder on PATH hides no command of the task's.
mv node_modules/node-linux-*/bin/node node/matrix-node
rm -r node_modules/node-linux-* node_modules/.bin/node
cp /dev/build/preload.cjs node/
install /dev/build/launcher.sh bin/node

# Install scripts run on the harness's own Node.js, whose version decides which native code they choose.
mkdir "$scratch/bin"
ln -s "$prefix/node/matrix-node" "$scratch/bin/node"
own_npm() {
  PATH="$scratch/bin:$PATH" node/matrix-node "$scratch/package/bin/npm-cli.js" --no-audit --no-fund --no-update-notifier "$@"
}
# Only a whole install, which is slower, leaves out an optional package whose script fails, as one that needs a compiler does.
own_npm rebuild || own_npm ci --prefer-offline
rm -rf node_modules/node-linux-* node_modules/.bin/node

find node_modules -type f \( -name '*.js.map' -o -name '*.[cm]js.map' -o -name '*.d.*ts.map' \) -delete
python3 -I /dev/build/relocate.py "$prefix" node node_modules
/opt/matrix/guest/bin/matrix-guest /dev/build/finish.ts
rm -rf "$scratch"
