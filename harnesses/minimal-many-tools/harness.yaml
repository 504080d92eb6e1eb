description: The baseline, with file tools beside the shell.
extends: minimal
default: false
tags: { switch: many-tools }
env: { MINIMAL_MANY_TOOLS: true }
