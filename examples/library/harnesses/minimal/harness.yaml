extends: minimal
