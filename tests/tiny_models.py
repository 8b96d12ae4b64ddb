"""Small random models of several architectures, with a tokenizer that has one token a byte."""

import re

import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

CHAT = "{% for m in messages %}<|turn|>{{ m.content }}<|end|>{% endfor %}<|turn|>"
CAUSAL = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
}
T5 = {
    "d_model": 32,
    "d_ff": 64,
    "d_kv": 16,
    "num_layers": 2,
    "num_heads": 3,
    "decoder_start_token_id": 0,
}
CONFIGS = {
    "flan": lambda **k: hf.T5Config(
        **T5, feed_forward_proj="gated-gelu", tie_word_embeddings=False, **k
    ),
    "t5": lambda **k: hf.T5Config(**T5, **k),
    "llama": lambda **k: hf.LlamaConfig(**CAUSAL, initializer_range=0.3, **k),
    "sliding": lambda **k: hf.MistralConfig(
        **CAUSAL, sliding_window=64, initializer_range=0.3, **k
    ),
    "hybrid": lambda **k: hf.Lfm2Config(
        **CAUSAL, layer_types=["conv", "full_attention"], initializer_range=0.3, **k
    ),
    "gpt2": lambda **k: hf.GPT2Config(n_embd=32, n_layer=2, n_head=4, initializer_range=0.3, **k),
    "bloom": lambda **k: hf.BloomConfig(
        hidden_size=32, n_layer=2, n_head=4, initializer_range=0.3, **k
    ),
}


def tokenizer_for(template):
    """One token a byte, and one for each control token that a real chat template writes."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    core = Tokenizer(models.BPE({symbol: n for n, symbol in enumerate(alphabet)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    controls = r"<[|\uff5c][\w\u2581]+[|\uff5c]?>|<\w+\|>|\[/?THINK\]|<\w+_of_\w+>|</assistant>"
    core.add_special_tokens(sorted(set(re.findall(controls, template))))
    core.add_tokens(["<think>", "</think>"] * ("think>" in template))
    named = {"eos_token": "</s>", "bos_token": "<s>", "pad_token": "<pad>"}
    return hf.PreTrainedTokenizerFast(tokenizer_object=core, chat_template=template, **named)


def save_tiny(kind, folder, seed=0):
    symbols = [
        "<|pad|>",
        "<|end|>",
        "<|turn|>",
        *sorted(pre_tokenizers.ByteLevel.alphabet()),
        "\u0120A",
    ]
    core = Tokenizer(models.BPE({s: n for n, s in enumerate(symbols)}, [("\u0120", "A")]))
    core.pre_tokenizer, core.decoder = (
        pre_tokenizers.ByteLevel(add_prefix_space=False),
        decoders.ByteLevel(),
    )
    core.add_special_tokens(symbols[:3])
    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<|end|>", pad_token="<|pad|>"
    )
    tokenizer.chat_template = CHAT if kind == "llama" else None
    config = CONFIGS[kind](vocab_size=len(symbols), eos_token_id=1, pad_token_id=0, bos_token_id=0)
    torch.manual_seed(seed)
    auto = hf.AutoModelForSeq2SeqLM if config.is_encoder_decoder else hf.AutoModelForCausalLM
    network = auto.from_config(config).eval()
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return tokenizer, network
