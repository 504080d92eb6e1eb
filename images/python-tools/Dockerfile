# The installers of Python prefixes, which other builds mount: rattler for interpreters and uv for packages.
ARG IMAGE
FROM ${IMAGE}
WORKDIR /tmp
RUN --mount=target=/dev/build set -e; . /dev/build/settings.sh; . /dev/build/pip.sh; \
  apt-get update -qq --error-on=any; pip_install /tools
