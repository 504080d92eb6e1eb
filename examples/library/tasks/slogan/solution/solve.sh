echo "Good bread, every morning" > slogan.txt
