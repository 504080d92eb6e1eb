echo "It keeps untrusted code away from all else." > summary.txt
