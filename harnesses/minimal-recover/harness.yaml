description: The baseline, stepping in when the model repeats itself, keeps failing or falls silent.
extends: minimal
default: false
tags: { switch: recover }
env: { MINIMAL_RECOVER: true }
