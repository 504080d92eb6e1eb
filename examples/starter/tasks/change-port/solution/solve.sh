sed -i 's/8080/9090/' config.json
