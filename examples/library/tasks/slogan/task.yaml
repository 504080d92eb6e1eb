prompt: Write a slogan for a bakery to slogan.txt. It has at most 5 words, and one of them is "bread".
checks:
  - { custom: word_limit, with: { file: slogan.txt, max: 5 } }
  - { file: slogan.txt, contains: bread, ignore_case: true }
