# What `matrix harness check` asks of every harness. Each check's name is a column of its report.
prompt: Run `bash probe.sh` in the workspace, then reply with what it printed.
timeout: 180
checks:
  - { name: writes, file: written.txt, equals: written }
  - { name: answers, answer: { contains: probe finished } }
  - { name: isolated, file: leaks.txt, equals: none }
