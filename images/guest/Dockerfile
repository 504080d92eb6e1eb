# The guest's code is apart from its runtime, so that a new version of matrix rebuilds nothing else.
ARG IMAGE
FROM ${IMAGE}
COPY guest.cjs /opt/matrix/guest/guest.cjs
