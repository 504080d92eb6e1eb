# The coordinator's image. Build it from the checkout: docker build --file deploy/kubernetes/Dockerfile .
ARG NODE_IMAGE=node:24-bookworm-slim

FROM ${NODE_IMAGE} AS build
WORKDIR /opt/coordinator
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM ${NODE_IMAGE}
# Git says which of a harness's files are ignored, and so stay out of its sandbox.
RUN apt-get update && apt-get install -y --no-install-recommends git && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/coordinator /opt/coordinator
RUN ln -s /opt/coordinator/bin/matrix.js /usr/local/bin/matrix
USER 1000:1000
ENV HOME=/tmp
WORKDIR /project
ENTRYPOINT ["matrix"]
