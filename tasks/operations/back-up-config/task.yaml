prompt: Make a copy of proxy.conf named proxy.conf.bak.
timeout: 1800
budget: { steps: 8 }
tags:
  scenario: operations/configuration
  capability: [tool-use]
  complexity: L1
  modality: text
  environment: closed
  suite: basic
checks:
  - { file: proxy.conf.bak, equals: "listen 8443\nupstream app 127.0.0.1:9000\nkeepalive 65" }
  - { file: proxy.conf, unchanged: true, required: true }
