# The models that `matrix run` can use. docs/models.md describes every field.
models:
  # Scripted models need no key and cost nothing. They perform each task's own solution, so their scores
  # test a harness and say nothing about any real model.
  scripted-careful:
    api: scripted
    price: { input: 0, output: 0 }
  scripted-sloppy:
    api: scripted
    mistake_rate: 0.4
    price: { input: 0, output: 0 }

  # A real model needs no entry: `matrix run --models anthropic/claude-opus-5-5,openai/gpt-6-luna,ollama/qwen3:8b`.
  # docs/catalogue.md lists the providers. An entry can start from such a word, to add settings:
  #
  # opus-high: { model: anthropic/claude-opus-5-5, reasoning_effort: high }

  # The rest run only when named, as in `matrix run --models claude-opus`. Their prices and limits are the catalogue's.
  gpt-5.4:
    default: false
    api: openai-responses
    base_url: https://api.openai.com/v1
    model: gpt-5.4
    api_key_env: OPENAI_API_KEY
  claude-sonnet:
    default: false
    api: anthropic
    base_url: https://api.anthropic.com/v1
    model: claude-sonnet-5-5
    api_key_env: ANTHROPIC_API_KEY
  claude-opus:
    default: false
    api: anthropic
    base_url: https://api.anthropic.com/v1
    model: claude-opus-5-5
    api_key_env: ANTHROPIC_API_KEY
  gemini-flash:
    default: false
    api: openai-chat
    base_url: https://generativelanguage.googleapis.com/v1beta/openai
    model: gemini-flash-latest
    api_key_env: GEMINI_API_KEY
  deepseek:
    default: false
    api: openai-chat
    base_url: https://api.deepseek.com/v1
    model: deepseek-v4-pro
    api_key_env: DEEPSEEK_API_KEY
    images: false
  qwen-plus:
    default: false
    api: openai-chat
    base_url: https://dashscope-intl.aliyuncs.com/compatible-mode/v1
    model: qwen3.7-plus
    api_key_env: DASHSCOPE_API_KEY
  openrouter:
    default: false
    api: openai-chat
    base_url: https://openrouter.ai/api/v1
    model: openai/gpt-5.4-mini
    api_key_env: OPENROUTER_API_KEY

  # A small real model that needs no key. In a checkout of matrix, scripts/local-model serves it.
  granite-350m:
    default: false
    api: openai-chat
    base_url: http://127.0.0.1:29151/v1
    model: granite-4.0-350m
    price: { input: 0, output: 0 }
    params: { temperature: 0 }
    max_output_tokens: 300
    context_window: 32768
    images: false
    concurrency: 1

  # Servers on this machine, at their usual ports. Set `model` to the one that yours has loaded.
  ollama:
    default: false
    api: openai-chat
    base_url: http://localhost:11434/v1
    model: qwen3:8b
    images: false
    concurrency: 1
  llama-cpp:
    default: false
    api: openai-chat
    base_url: http://localhost:8080/v1
    model: default
    concurrency: 1
  lm-studio:
    default: false
    api: openai-chat
    base_url: http://localhost:1234/v1
    model: qwen/qwen3-8b
    images: false
    concurrency: 1
  vllm:
    default: false
    api: openai-chat
    base_url: http://localhost:8000/v1
    model: Qwen/Qwen3-8B
    images: false
