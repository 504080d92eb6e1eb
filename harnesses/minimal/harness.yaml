description: A small tool loop on the openai library, as the baseline for every other harness.
tags: { kind: baseline, language: typescript }

install:
  node: 24.24.0
  npm: { openai: 7.83.0, undici: 8.14.1 }
  warm: &run exec "$MATRIX_PREFIX/bin/node" "$MATRIX_HARNESS_DIR/main.ts"

run: *run

# One switch for each design rule. Run a copy with one changed to measure what that rule is worth.
env:
  MINIMAL_ORIENT: false # tell the model its workspace, files and skills
  MINIMAL_MANY_TOOLS: false # offer file tools beside the shell
  MINIMAL_VERIFY: false # have it check its artifacts before "done" is accepted
  MINIMAL_RECOVER: false # step in when it repeats itself, keeps failing or falls silent
