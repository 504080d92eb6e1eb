eval "$(bash first.sh)"
