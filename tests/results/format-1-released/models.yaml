models:
  careful:
    api: scripted
