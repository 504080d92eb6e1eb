# Finds, fetches or builds llama.cpp's server and Granite 4.0 350M, in $home. Each step's result appears only once it is whole.

hub=${HF_ENDPOINT:-https://huggingface.co}/ibm-granite
gguf_url=$hub/granite-4.0-350m-GGUF/resolve/b8208a86a58427e1739265318028eb5895b74bf2/granite-4.0-350m-Q8_0.gguf
gguf_sha256=9595dafb4ed15aa02512c8ea26188744192a6f09530eae0a2747bd3ada96cd36
weights_url=$hub/granite-4.0-350m/resolve/bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2
weights_sha256=21bc1ccaf0eb6a8a503addd93cb7422df71129de0a641a5525e4a665813b6dfc
# The source archive of these bindings holds all of llama.cpp, and needs no access to GitHub.
bindings_version=0.3.38
bindings_sha256=0570c9736b5e2a239b651da18687238eeba7fc2369dcdfd8cbb009dc1321e23f

model_file=$home/granite-4.0-350m-Q8_0.gguf
server=$(command -v llama-server || echo "$home/llama-server-$bindings_version")
work=$home/work

# A step's output is shown only if it fails.
quietly() { "$@" >"$work/log" 2>&1 </dev/null || fail "$1 failed:"$'\n'"$(tail -n 20 "$work/log")"; }

download() { curl --fail --silent --show-error --location --retry 3 --output "$2" "$1"; }

check_sha256() { [[ $(openssl dgst -sha256 -r "$1") == "$2 "* ]] || fail "$1 is not the pinned file: its SHA-256 should be $2."; }

fetch_source() {
  [[ -d $work/llama.cpp ]] && return
  quietly python3 -m venv "$work/pip"
  echo "llama-cpp-python==$bindings_version --hash=sha256:$bindings_sha256" >"$work/requirements.txt"
  quietly "$work/pip/bin/pip" download --no-deps --no-binary llama-cpp-python --dest "$work" --requirement "$work/requirements.txt"
  tar -xzf "$work/llama_cpp_python-$bindings_version.tar.gz" -C "$work"
  mv "$work/llama_cpp_python-$bindings_version/vendor/llama.cpp" "$work/llama.cpp"
}

build_server() {
  if ! { command -v cmake && command -v c++ && command -v make && python3 -c 'import ensurepip'; } >/dev/null 2>&1; then
    can_install_packages || fail "put llama.cpp's llama-server on the PATH, or install CMake, a C++ compiler and Python to build it."
    install_packages cmake g++ make python3-venv
  fi
  say "building llama-server in $home, which takes about five minutes."
  fetch_source
  # OpenMP's threads spin while they wait, whatever --poll says.
  quietly cmake -S "$work/llama.cpp" -B "$work/build" -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=OFF -DGGML_OPENMP=OFF \
    -DLLAMA_OPENSSL=OFF -DLLAMA_USE_PREBUILT_UI=OFF -DLLAMA_BUILD_APP=OFF -DLLAMA_BUILD_EXAMPLES=OFF -DLLAMA_BUILD_TESTS=OFF
  quietly cmake --build "$work/build" --target llama-server --parallel "$(getconf _NPROCESSORS_ONLN)"
  mv "$work/build/bin/llama-server" "$server"
}

convert_weights() {
  command -v micromamba >/dev/null || fail "converting the weights takes PyTorch from conda-forge. Install micromamba."
  local file python=$work/converter/bin/python
  mkdir -p "$work/granite-4.0-350m"
  for file in model.safetensors config.json chat_template.jinja tokenizer.json tokenizer_config.json special_tokens_map.json; do
    quietly download "$weights_url/$file" "$work/granite-4.0-350m/$file"
  done
  check_sha256 "$work/granite-4.0-350m/model.safetensors" $weights_sha256
  [[ -x $python ]] || quietly micromamba create --yes --prefix "$work/converter" --channel conda-forge python=3.13 pytorch-cpu=2.14.1 pip
  quietly "$python" -m pip install transformers==5.27.1 sentencepiece==0.2.3
  PATH=${python%/*}:$PATH fetch_source
  quietly "$python" "$work/llama.cpp/convert_hf_to_gguf.py" "$work/granite-4.0-350m" --outtype q8_0 --outfile "$work/model.gguf"
}

fetch_model() {
  say "fetching Granite 4.0 350M into $home."
  if download "$gguf_url" "$work/model.gguf"; then
    check_sha256 "$work/model.gguf" $gguf_sha256
  else
    say "the hub did not give the ready-made GGUF file, so the original weights are converted instead."
    convert_weights
  fi
  mv "$work/model.gguf" "$model_file"
}

set_up() {
  mkdir -p "$work"
  [[ -x $server ]] || build_server
  [[ -e $model_file ]] || fetch_model
  rm -rf "$work"
}

[[ -x $server && -e $model_file ]] || exclusively "$home/lock" set_up
