# Runs a harness's `install.warm`, apart from the install so that editing the harness's files installs nothing again.
ARG IMAGE
FROM ${IMAGE}
RUN --mount=target=/dev/build --mount=source=files,target=/opt/matrix/harness/files sh /dev/build/warm.sh
