# Adds Node.js and a harness's npm packages to the prefix.
ARG IMAGE
FROM ${IMAGE}
RUN --mount=target=/dev/build sh /dev/build/install.sh
