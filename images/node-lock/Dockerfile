# Resolves package.json into /lock/package-lock.json.
ARG IMAGE
FROM ${IMAGE}
WORKDIR /lock
RUN --mount=target=/dev/build . /dev/build/npm.sh && cp /dev/build/package.json . && \
  npm install --package-lock-only --ignore-scripts --omit-lockfile-registry-resolved
