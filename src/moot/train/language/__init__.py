"""Training language models: debaters by GRPO and DPO, and judges by distillation."""
