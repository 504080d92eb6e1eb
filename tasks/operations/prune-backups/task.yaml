prompt: |
  prune.sh deleted backups that we needed, after a restore touched their modification times. Rewrite it so that
  `bash prune.sh [--dry-run] DIR` does what RETENTION.md says. It may use bash, coreutils and python3. listing.txt shows
  what a real backup folder looks like.
timeout: 600
tags:
  scenario: operations/scripting
  capability: [code, reasoning, self-verification]
  complexity: L2
  modality: text
  environment: closed
checks:
  - { script: check.py }
