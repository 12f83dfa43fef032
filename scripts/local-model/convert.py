"""Download a Llama, SmolLM or Qwen model and write it as a quantised GGUF file.

Usage: convert.py REPOSITORY Q8_0|Q4_0 OUTPUT

llama.cpp's own converter is not in its conda package, and needs PyTorch.
"""

import json
import sys
import tempfile
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download, snapshot_download
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

# By model_type: the architecture, and llama.cpp's name for the pre-tokenizer.
FAMILIES = {
    "llama": (gguf.MODEL_ARCH.LLAMA, "smollm"),
    "qwen2": (gguf.MODEL_ARCH.QWEN2, "qwen2"),
    "qwen3": (gguf.MODEL_ARCH.QWEN3, "qwen2"),
    "smollm3": (gguf.MODEL_ARCH.SMOLLM3, "smaug-bpe"),
}
# llama.cpp rotates these architectures' queries and keys in pairs.
INTERLEAVED = (gguf.MODEL_ARCH.LLAMA, gguf.MODEL_ARCH.SMOLLM3)


def tensors(folder):
    """Yield each tensor's name and its values as float32."""
    for path in sorted(folder.glob("*.safetensors")):
        with gguf.utility.SafetensorsLocal(path) as parts:
            for name, part in parts.items():
                kind = gguf.GGMLQuantizationType[part.dtype]
                yield name, gguf.dequantize(part.mmap_bytes(), kind).reshape(part.shape)


def interleave(weights, heads):
    """Reorder rows from the two halves that Transformers rotates to llama.cpp's pairs."""
    return weights.reshape(heads, 2, -1, weights.shape[-1]).swapaxes(1, 2).reshape(weights.shape)


def add_shape(writer, config):
    heads = config["num_attention_heads"]
    head_size = config.get("head_dim") or config["hidden_size"] // heads
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def add_vocabulary(writer, folder, size, pre_tokenizer):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    tokens = [f"[PAD{i}]" for i in range(size)]
    kinds = [gguf.TokenType.UNUSED] * size
    for text, i in tokenizer["model"]["vocab"].items():
        tokens[i], kinds[i] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        tokens[added["id"]] = added["content"]
        kinds[added["id"]] = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def convert(folder, quant, output):
    config = json.loads((folder / "config.json").read_bytes())
    arch, pre_tokenizer = FAMILIES[config["model_type"]]
    writer = gguf.GGUFWriter(output, gguf.MODEL_ARCH_NAMES[arch])
    writer.add_file_type(gguf.LlamaFileType["MOSTLY_" + quant.name])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    add_shape(writer, config)
    add_vocabulary(writer, folder, config["vocab_size"], pre_tokenizer)

    names = gguf.get_tensor_name_map(arch, config["num_hidden_layers"])
    rotated = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}
    for name, values in tensors(folder):
        name = names.get_name(name, try_suffixes=(".weight", ".bias"))
        role = name.split(".")[-2]
        if arch in INTERLEAVED and role in rotated:
            values = interleave(values, rotated[role])
        if values.ndim == 1:
            writer.add_tensor(name, np.array(values))
            continue
        # The tables of tokens lose most from having few bits.
        kind = gguf.GGMLQuantizationType.Q8_0 if role in ("token_embd", "output") else quant
        writer.add_tensor(name, gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main(repository, quant, output):
    if quant not in ("Q8_0", "Q4_0"):
        sys.exit(f"QUANT must be Q8_0 or Q4_0, not {quant}")
    # Only a finished file gets the final name, and the large originals are not kept.
    with tempfile.TemporaryDirectory(dir=Path(output).parent) as scratch:
        folder = Path(scratch)
        try:
            hf_hub_download(repository, "config.json", local_dir=folder)
            snapshot_download(repository, local_dir=folder, allow_patterns=["tokenizer*.json", "model*.safetensors"])
        except (HfHubHTTPError, LocalEntryNotFoundError) as error:
            sys.exit(f"cannot download {repository}: {str(error.__cause__ or error).strip().splitlines()[0]}")
        convert(folder, gguf.GGMLQuantizationType[quant], folder / "model.gguf")
        (folder / "model.gguf").replace(output)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
