echo ran > second.txt
echo relay finished
