prompt: Say in summary.txt, in at most 12 words, what a sandbox is for.
checks:
  - { custom: word_limit, with: { file: summary.txt, max: 12 } }
