# Adds Node.js and a harness's npm packages to the prefix.
ARG IMAGE
ARG TOOLS_IMAGE
FROM ${TOOLS_IMAGE} AS tools
FROM ${IMAGE}
RUN --mount=target=/dev/build --mount=from=tools,source=/tools,target=/dev/tools sh /dev/build/install.sh
