"""Reading the files that describe a user's models and hardware.

paths             telling a catalog name from a path, a name on the hub and pasted text
values            the keys and values that both JSON and TOML files have

model_folder      finding a config.json and the files beside it
hub               fetching those from the Hugging Face hub
config            from a config.json to a Model
config_keys       reading its values, and noticing keys that we do not understand
families          the table of model types: which keys each one reads, and what it builds
family            the class of that table's entries
layer_rules       the layers that differ from Llama's
quantization      a quantized checkpoint's settings
adapters          a LoRA adapter's config

gguf_file         from a GGUF file to a Model
gguf_header       its metadata and its list of tensors

hardware_file     from a TOML file to an accelerator, node or cluster
hardware_values   a value that was copied from a data sheet
"""
