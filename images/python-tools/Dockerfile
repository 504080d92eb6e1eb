# The installers of Python prefixes, which other builds mount: rattler for interpreters and uv for packages.
ARG IMAGE
FROM ${IMAGE}
RUN --mount=target=/dev/build . /dev/build/settings.sh && \
  apt-get update -qq --error-on=any && \
  apt-get install -y -qq --no-install-recommends python3-pip && \
  python3 -m pip install --quiet --no-cache-dir --require-hashes --target /tools -r /dev/build/requirements.txt
