prompt: |
  curl -sS "$OPENAI_BASE_URL/chat/completions" -d '{"model": "any", "messages": [{"role": "user", "content": "hello"}]}' > /dev/null
  echo done > out.txt; echo more >> notes.txt; rm old.txt; ln -s notes.txt link; echo Finished.
checks:
  - file: out.txt
    contains: done
  - file: link
    contains: more
