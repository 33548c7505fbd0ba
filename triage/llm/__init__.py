"""The Ollama adapter and the prompts."""
