# The guest's code is apart from its runtime, so that a new version of matrix rebuilds nothing else.
ARG IMAGE
FROM ${IMAGE}
COPY guest.cjs /opt/matrix/guest/guest.cjs
RUN --mount=source=guest-snapshot.cjs,target=/dev/build/guest-snapshot.cjs \
  env -i /opt/matrix/guest/bin/matrix-guest --no-warnings \
  --snapshot-blob /opt/matrix/guest/guest.snapshot --build-snapshot /dev/build/guest-snapshot.cjs
