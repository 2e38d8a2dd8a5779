import pytest

from hpp.errors import Refusal
from hpp.protocol.families import family_of

TYPED = {
    "claude": "claude-opus-4-1 Sonnet us.anthropic.claude-sonnet-4-5-20250929-v1:0 opus[1m]"
    " Anthropic claude-3-5-haiku@20241022 openrouter/anthropic/claude-3.7-sonnet:thinking",
    "gpt": "gpt-5 GPT4o openrouter/openai/gpt-5 o3 o4-mini codex gpt-5.1-codex-max azure/o1-pro"
    " openai.gpt-oss-120b-1:0 ChatGPT",
    "gemini": "gemini-2.5-pro models/gemini-3-flash google/gemma-3-27b-it",
    "qwen": "Qwen qwen3-coder:30b openai/Qwen2.5-Coder-32B-Instruct QwQ-32B",
    "deepseek": "DeepSeek deepseek-ai/DeepSeek-R1-Distill-Llama-70B deepseek-v3.2",
    "glm": "GLM glm-4.6 zai-org/GLM-4.5-Air",
    "kimi": "Kimi moonshotai/kimi-k2-instruct moonshot-v1-8k",
    "llama": "Llama ollama/llama3.1:8b meta-llama/Llama-4-Scout meta.llama3-70b-instruct-v1:0",
    "mistral": "Mistral devstral-small codestral-latest mistralai/Mixtral-8x7B",
    "grok": "Grok x-ai/grok-code-fast-1",
    "human": "human",
}


@pytest.mark.parametrize("family", TYPED)
def test_ids_that_people_type(family):
    models = TYPED[family].split()
    assert {model: family_of(model, {}) for model in models} == dict.fromkeys(models, family)


@pytest.mark.parametrize(
    "model",
    [
        "banana",
        "auto",
        "default",
        "",
        "openrouter/auto",
        "openai/banana",
        "octopus",
        "gemini-claude-sonnet",
    ],
)
def test_an_unknown_or_ambiguous_id_is_refused_with_how_to_declare_it(model):
    with pytest.raises(Refusal, match=r"under \[families\]"):
        family_of(model, {})
    assert family_of(model, {model: "acme"}) == "acme"
