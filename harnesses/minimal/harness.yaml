run: x
install:
  node: 24.24.0
  npm: { openai: 7.83.0 }
