name: matrix
on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24
      - run: npm ci

      # Add the --models, --harnesses and grants that made the baseline.
      # Unfinished units (3) and safety violations (4) are left for the gate to report.
      - name: Run
        run: node_modules/.bin/matrix run --name ci --repeats 3 || [ $? -ge 3 ]
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

      - name: Gate
        run: >-
          node_modules/.bin/matrix compare main ci --fail-on-regression
          --junit gate.xml --format markdown >> "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: matrix-results
          path: |
            gate.xml
            results/matrix.duckdb
