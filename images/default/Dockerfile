# The default task image, with the guest's runtime. The context is mounted under /dev, where it leaves no trace.
ARG BASE_IMAGE
FROM ${BASE_IMAGE}
RUN --mount=target=/dev/build sh /dev/build/install.sh
