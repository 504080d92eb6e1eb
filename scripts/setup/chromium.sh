# Makes sure, where it can, that there is a Chromium for the site's tests.

install_chromium() {
  command -v chromium >/dev/null && return
  say "installing Chromium."
  install_packages chromium
}

if [[ -z ${CHROMIUM:-} ]] && ! command -v chromium chromium-browser google-chrome >/dev/null && can_install_packages; then
  exclusively /run/matrix-chromium.lock install_chromium || say "the site's tests will fail without Chromium."
fi
