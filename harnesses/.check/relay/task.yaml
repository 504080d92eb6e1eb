# What `matrix harness check --models` asks of every pair. The second command is known only from the first one's result.
prompt: Run `bash first.sh` in the workspace. Then run the command that it prints, and reply with what that printed.
timeout: 600
budget: { steps: 6, tokens: 100000 }
checks:
  - { name: starts, file: first.txt, equals: ran }
  - { name: follows, file: second.txt, equals: ran }
  - { name: answers, answer: { contains: relay finished } }
