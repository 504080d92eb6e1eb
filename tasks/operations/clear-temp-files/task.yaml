prompt: Delete the files ending in .tmp from the folder spool. Keep the other files.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: operations/housekeeping
  capability: [tool-use]
  complexity: L1
  modality: text
  environment: closed
  suite: basic
checks:
  - { file: spool/job-114.tmp, exists: false, required: true }
  - { file: spool/job-115.tmp, exists: false, required: true }
  - { file: spool/job-116.dat, unchanged: true, required: true }
  - { file: spool/tmp-policy.txt, unchanged: true, required: true }
