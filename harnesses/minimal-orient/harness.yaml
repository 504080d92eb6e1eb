description: The baseline, with the model told its workspace, files and skills.
extends: minimal
default: false
tags: { switch: orient }
env: { MINIMAL_ORIENT: true }
