# Continues ../attachments/Dockerfile with what WildClawBench's warm-ups and graders count on.
RUN apt-get update -qq --error-on=any \
  && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
    nodejs npm wget \
  && apt-get clean && rm -rf /var/lib/apt/lists/*
RUN --mount=target=/dev/build . /dev/build/settings.sh \
  && pip install --quiet --no-cache-dir --disable-pip-version-check --require-hashes \
    --requirement /dev/build/wildclawbench.lock
ENV AGENT_BROWSER_EXECUTABLE_PATH=/usr/bin/chromium
