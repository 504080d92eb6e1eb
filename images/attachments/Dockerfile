# For benchmarks whose tasks come with documents, tables, pictures, sound and web pages, and name no image of their own.
ARG MATRIX_BASE_IMAGE
FROM ${MATRIX_BASE_IMAGE}
RUN apt-get update -qq --error-on=any \
  && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends -o Dpkg::Options::=--force-unsafe-io \
    bash ca-certificates curl git jq procps sqlite3 tzdata unzip \
    python3 python3-pip python-is-python3 \
    poppler-utils ffmpeg chromium fonts-liberation fonts-wqy-microhei \
  && apt-get clean && rm -rf /var/lib/apt/lists/* \
  # The container is the sandbox: Chromium's own cannot start in it.
  && echo 'export CHROMIUM_FLAGS="$CHROMIUM_FLAGS --no-sandbox"' >/etc/chromium.d/no-sandbox
ENV PIP_BREAK_SYSTEM_PACKAGES=1 LANG=C.UTF-8
RUN --mount=target=/dev/build . /dev/build/settings.sh \
  && pip install --quiet --no-cache-dir --disable-pip-version-check --ignore-installed --require-hashes \
    --requirement /dev/build/requirements.lock
