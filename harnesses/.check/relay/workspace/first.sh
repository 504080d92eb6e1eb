echo ran > first.txt
echo "bash second.sh"
