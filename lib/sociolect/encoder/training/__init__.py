"""Fine-tuning and saving an encoder."""
