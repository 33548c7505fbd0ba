"""The model."""

from aisoc.settings import env

OLLAMA_HOST = env.text("OLLAMA_HOST", "http://127.0.0.1:11434")
AISOC_MODEL = env.text("AISOC_MODEL", "qwen3.5:9b")
