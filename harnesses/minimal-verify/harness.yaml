description: The baseline, with the model asked to check its work before it finishes.
extends: minimal
default: false
tags: { switch: verify }
env: { MINIMAL_VERIFY: true }
