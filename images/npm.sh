# Defines `npm`, run by the guest's Node.js, with all of its own files in $scratch.
. /dev/build/settings.sh
scratch=$(mktemp -d)
tar -xzf /dev/build/npm.tgz -C "$scratch"
export HOME="$scratch" TMPDIR="$scratch"

npm() {
  /opt/matrix/guest/bin/matrix-guest "$scratch/package/bin/npm-cli.js" \
    --no-audit --no-fund --no-update-notifier --loglevel=error "$@"
}
