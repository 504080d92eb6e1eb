# The models that `matrix run` can use. docs/models.md describes every field.
models:
  # Scripted models need no key and cost nothing. They perform each task's own solution, so their scores
  # test a harness and say nothing about any real model.
  scripted-careful:
    api: scripted
    price: { input: 0, output: 0 }
  scripted-sloppy:
    api: scripted
    mistake_rate: 0.4
    price: { input: 0, output: 0 }
