description: Does nothing. A sound task gives it no marks.
run: exit 0
api: none
default: false
