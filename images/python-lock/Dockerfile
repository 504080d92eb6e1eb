# Resolves request.json and requirements.in into /lock/python-lock.json and /lock/requirements.lock.
ARG IMAGE
FROM ${IMAGE}
WORKDIR /lock
RUN --mount=target=/dev/build sh /dev/build/lock.sh
