"""Any other text encoder, run by transformers on padded batches."""

import numpy as np
import torch
import transformers
from torch import Tensor

from sociolect.encoder.folder import Encoder
from sociolect.encoder.tokens import TokenIds


class TransformersNetwork:
    """Takes and returns what `Network` does. It runs only code that is part of transformers."""

    def __init__(self, encoder: Encoder, device: torch.device, dtype: torch.dtype) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            config = transformers.AutoConfig.from_pretrained(encoder.folder, trust_remote_code=False)
            # The first of these loads only the encoder of a model such as T5, but knows few architectures.
            is_listed = type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
            loader = transformers.AutoModelForTextEncoding if is_listed else transformers.AutoModel
            model, loading = loader.from_pretrained(
                encoder.folder, trust_remote_code=False, output_loading_info=True
            )
        except Exception as error:  # transformers passes on the errors of each format.
            raise encoder.unusable(f"transformers cannot load it ({str(error).splitlines()[0]})") from error
        # transformers would fill these with random numbers.
        if missing := sorted(key for key in loading["missing_keys"] if not key.startswith("pooler.")):
            raise encoder.unusable(f"it lacks weights such as {missing[0]}")
        self.model = (model.get_encoder() if hasattr(model, "decoder") else model).to(device, torch.float32)
        self.device, self.dtype, self.pooling = device, dtype, encoder.manifest.pooling
        self.padding_id = getattr(config, "pad_token_id", None) or 0

    def __call__(self, tokens: TokenIds) -> Tensor:
        is_real = np.arange(tokens.lengths.max()) < tokens.lengths[:, None]
        padded = np.full(is_real.shape, self.padding_id, np.int64)
        padded[is_real] = tokens.ids
        ids, mask = (torch.from_numpy(array).to(self.device) for array in (padded, is_real))
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            states = self.model(input_ids=ids, attention_mask=mask.long()).last_hidden_state.float()
        if self.pooling == "cls":
            return states[:, 0]
        if self.pooling == "lasttoken":
            return states[torch.arange(len(states)), mask.sum(1) - 1]
        if self.pooling == "max":
            return states.masked_fill(~mask[:, :, None], -torch.inf).amax(1)
        return states.masked_fill(~mask[:, :, None], 0).sum(1) / mask.sum(1, keepdim=True)
