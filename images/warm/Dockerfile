# Runs a harness's `install.warm`, apart from the install so that editing the harness's files installs nothing again.
ARG IMAGE
FROM ${IMAGE}
RUN --mount=target=/dev/build --mount=source=files,target=/opt/matrix/harness/files \
  /opt/matrix/guest/bin/matrix-guest /dev/build/warm.ts
