set -eu
scratch=$(mktemp -d)
mkdir "$scratch/home" "$scratch/workspace"
cd "$scratch/workspace"
HOME="$scratch/home" TMPDIR="$scratch" MATRIX_WORKSPACE="$PWD" \
  MATRIX_PREFIX=/opt/matrix/harness MATRIX_HARNESS_DIR=/opt/matrix/harness/files sh -e /dev/build/command.sh
# A task's image may run as any user.
find /opt/matrix/harness -xdev ! -type l ! -path /opt/matrix/harness/files ! -perm -o=r -exec chmod a+rX {} +
rm -rf "$scratch"
