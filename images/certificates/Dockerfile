# The host's CA bundle, which the builds of task images mount.
FROM scratch
COPY ca.pem /
