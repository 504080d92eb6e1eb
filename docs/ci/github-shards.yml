name: matrix
on: pull_request

permissions:
  contents: read

jobs:
  run:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: npm ci
      # Unfinished units (3) and safety violations (4) are left for the gate to report.
      - run: node_modules/.bin/matrix run --name ci --repeats 3 --shard ${{ matrix.shard }}/4 || [ $? -ge 3 ]
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
      # The results hold the tasks' hidden expectations, so mind who can read artifacts.
      - uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: |
            results
            !results/content

  gate:
    needs: run
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: npm ci
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          path: shards
      - run: node_modules/.bin/matrix import shards/*
      - run: node_modules/.bin/matrix compare main ci --fail-on-regression --format markdown >> "$GITHUB_STEP_SUMMARY"
