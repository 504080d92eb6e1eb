run: x
install:
  node: 24.24.0
  npm: { openclaw: 2026.9.6 }
