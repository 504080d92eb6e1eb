# The shipped baseline. Others, such as openclaw or hermes, run when named with --harnesses, or are added like this one.
extends: minimal
