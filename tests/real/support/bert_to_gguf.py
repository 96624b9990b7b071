"""Writes a BERT sentence embedder as a GGUF file with mean pooling: bert_to_gguf.py FOLDER FILE."""

import json
import sys
from pathlib import Path

import gguf
from safetensors.numpy import load_file


def add_vocabulary(writer: gguf.GGUFWriter, words: list[str]) -> None:
    def respelled(word: str) -> str:
        """WordPiece marks the pieces that continue a word, and llama.cpp those that begin one."""
        return word[2:] if word.startswith("##") else f"\u2581{word}"

    special = {word for word in words if len(word) > 2 and word[0] + word[-1] == "[]"}
    writer.add_tokenizer_model("bert")
    writer.add_token_list([word if word in special else respelled(word) for word in words])
    writer.add_token_types([gguf.TokenType.CONTROL if word in special else gguf.TokenType.NORMAL for word in words])
    writer.add_bos_token_id(words.index("[CLS]"))
    writer.add_sep_token_id(words.index("[SEP]"))
    writer.add_unk_token_id(words.index("[UNK]"))


def convert(folder: Path, target: Path) -> None:
    config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    writer = gguf.GGUFWriter(target, "bert")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_layer_norm_eps(config["layer_norm_eps"])
    writer.add_token_type_count(config["type_vocab_size"])
    writer.add_causal_attention(False)
    writer.add_pooling_type(gguf.PoolingType.MEAN)
    add_vocabulary(writer, (folder / "vocab.txt").read_text(encoding="utf-8").removesuffix("\n").split("\n"))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT, config["num_hidden_layers"])
    for name, weights in sorted(load_file(folder / "model.safetensors").items()):
        if not name.startswith(("pooler.", "embeddings.position_ids")):
            writer.add_tensor(names.get_name(name, try_suffixes=[".weight", ".bias"]), weights)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
