# Runs a harness's `install.warm`, apart from the install so that editing the harness's files installs nothing again.
ARG IMAGE
FROM ${IMAGE}
# Each by name: beside a mount of a part of the context, BuildKit leaves a mount of the whole out of its cache key.
RUN --mount=source=warm.ts,target=/dev/build/warm.ts --mount=source=command.sh,target=/dev/build/command.sh \
  --mount=source=files,target=/opt/matrix/harness-code/harness \
  /opt/matrix/guest/bin/matrix-guest /dev/build/warm.ts
