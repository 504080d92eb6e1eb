# The agent starts with the files of workspace/. solution/solve.sh proves the task, and scripted models perform it.
prompt: Write the total of the amounts in sales.csv to total.txt, as a number alone.
tags: { scenario: data, complexity: L1 }
checks:
  - { file: total.txt, equals: 4180 }
