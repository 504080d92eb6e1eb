# Sets up everything and moves to the checkout, for the scripts that work on the project itself.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
source "$root/scripts/setup/common.sh"
source "$root/scripts/setup/node.sh"
source "$root/scripts/setup/docker.sh"
source "$root/scripts/setup/chromium.sh"
cd "$root"
