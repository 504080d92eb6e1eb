# What the builds of prefixes mount: rattler for interpreters, uv for packages, and a recent patchelf.
ARG IMAGE
FROM ${IMAGE}
WORKDIR /tmp
RUN --mount=target=/dev/build sh /dev/build/install.sh
