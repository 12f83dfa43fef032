#!/usr/bin/env bash
# Serves a small tool-calling model on loopback with Ollama or llama.cpp.
#
#   scripts/local-model.sh &                      set up, then serve with Ollama
#   errand demo --model ollama:local --model-url http://127.0.0.1:8089
#
#   SERVER=llama.cpp scripts/local-model.sh [LLAMA-SERVER FLAGS] &
#   errand demo --model openai:local --model-url http://127.0.0.1:8089/v1
#
#   scripts/local-model.sh setup                  set up, and print the model's file
#
# MODEL    part of a name below; by default the first that can be had, which is
#          remembered in the cache's file "chosen"
# QUANT    Q4_0 (default) or Q8_0
# PORT     8089 by default
# THREADS  how many the model computes with; by default the server decides
# SERVER   ollama (default) or llama.cpp. conda-forge's llama.cpp for x86 uses no
#          AVX2, so without a GPU its Ollama is several times as fast. Ollama is
#          set up for SmolLM only.
#
# Needs Python 3, and either the server on PATH or micromamba. Everything is
# kept in ~/.cache/errand-models; with a model there, no network is used.
set -euo pipefail

models=(
	HuggingFaceTB/SmolLM3-3B
	Qwen/Qwen3-1.7B
	Qwen/Qwen3-0.6B
	Qwen/Qwen2.5-0.5B-Instruct
	HuggingFaceTB/SmolLM2-1.7B-Instruct
	HuggingFaceTB/SmolLM2-360M-Instruct
	HuggingFaceTB/SmolLM2-135M-Instruct
)
here=$(cd "$(dirname "$0")" && pwd)/local-model
cache=${XDG_CACHE_HOME:-$HOME/.cache}/errand-models
quant=${QUANT:-Q4_0}
address=127.0.0.1:${PORT:-8089}

say() { echo "local-model: $*" >&2; }
die() { say "$@" && exit 1; }
gguf() { echo "$cache/${1##*/}-$quant.gguf"; }

# template prints the path of the model's chat template in a language, if it needs one from here.
template() {
	case $model in
	*/SmolLM2-*) echo "$here/smollm2.$1" ;;
	*/SmolLM3-*) echo "$here/smollm3.$1" ;;
	esac
}

# install_server takes a program's name and its package's.
install_server() {
	export PATH=$PATH:$cache/$1/bin
	command -v "$1" >/dev/null && return
	command -v micromamba >/dev/null || die "put $1 or micromamba on PATH"
	micromamba create -y -p "$cache/$1" -c conda-forge "$2" >&2
}

serve_with_ollama() {
	[[ -n $(template gotmpl) ]] || die "for $model, set SERVER=llama.cpp or use \"ollama pull\", which brings its template"
	install_server ollama 'ollama=*=cpu*'
	export OLLAMA_HOST=$address OLLAMA_MODELS=$cache/ollama-models OLLAMA_NO_CLOUD=1 OLLAMA_KEEP_ALIVE=2h
	printf 'FROM %s\nPARAMETER num_thread %d\nTEMPLATE """%s\n"""\n' \
		"$(gguf "$model")" "${THREADS:-0}" "$(<"$(template gotmpl)")" >"$cache/Modelfile"
	(
		for _ in {1..30}; do ollama list &>/dev/null && break || sleep 1; done
		ollama create local -f "$cache/Modelfile" &>/dev/null || die "Ollama cannot import $cache/Modelfile"
		say "serving $model as ollama:local at http://$address"
	) &
	exec ollama serve
}

serve_with_llama_cpp() {
	install_server llama-server llama.cpp
	local flags=(--model "$(gguf "$model")" --alias local --host "${address%:*}" --port "${address#*:}")
	flags+=(--ctx-size 16384 --parallel 1 --threads "${THREADS:--1}" --jinja)
	# SmolLM2's own template leaves out tools, and SmolLM3's leaves out past calls.
	[[ -z $(template jinja) ]] || flags+=(--chat-template-file "$(template jinja)")
	say "serving $model as openai:local at http://$address/v1"
	exec llama-server "${flags[@]}" "$@"
}

install_converter() {
	"$cache/venv/bin/python" -c 'import gguf, huggingface_hub' 2>/dev/null && return
	python3 -m venv "$cache/venv"
	"$cache/venv/bin/pip" install --quiet gguf huggingface_hub >&2
}

# choose sets $model to the first one that is in the cache or downloads.
choose() {
	for model in "${models[@]}"; do
		[[ -f $(gguf "$model") ]] && return
		install_converter
		say "trying $model"
		"$cache/venv/bin/python" "$here/convert.py" "$model" "$quant" "$(gguf "$model")" && return
	done
	die "no model could be set up"
}

mkdir -p "$cache"
wanted=${MODEL:-$(cat "$cache/chosen" 2>/dev/null || true)}
if [[ -n $wanted ]]; then
	model=$(grep -iF -m1 -- "$wanted" <(printf '%s\n' "${models[@]}")) || die "MODEL must be one of: ${models[*]}"
	models=("$model")
fi
choose
[[ -n $wanted ]] || echo "$model" >"$cache/chosen"
if [[ ${1:-} == setup ]]; then
	gguf "$model"
	exit
fi

case ${SERVER:-ollama} in
ollama) serve_with_ollama ;;
llama.cpp) serve_with_llama_cpp "$@" ;;
*) die "SERVER must be ollama or llama.cpp" ;;
esac
