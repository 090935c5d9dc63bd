"""OWL-ViT, which finds whatever it is given words for."""

from collections.abc import Sequence

import torch
import transformers
from PIL import Image
from torch.nn.functional import pad

from epviewer.networks.devices import fast_precision
from epviewer.networks.pretrained import as_batch, checkpoint, corner_boxes, loaded
from epviewer.scene.progress import Report

REPOSITORY = "google/owlvit-base-patch32"
TOKENIZER = "vocab.json", "merges.txt", "tokenizer_config.json", "special_tokens_map.json"
MEAN, SPREAD = (0.4815, 0.4578, 0.4082), (0.2686, 0.2613, 0.2758)
TOKEN_SIDE = 32  # pixels
MOST_WORDS = 16  # in tokens


class Owl:
    @torch.no_grad()
    def __init__(
        self,
        names: Sequence[Sequence[str]],
        rivals: Sequence[str],
        device: torch.device,
        report: Report,
    ) -> None:
        """`names` has the words for each category, and `rivals` those for anything else."""
        folder = checkpoint(REPOSITORY, report, *TOKENIZER)
        report("Loading the networks", 0, 0)
        self._device, self._precision = device, fast_precision(device)
        network = loaded(transformers.OwlViTForObjectDetection, folder).eval()
        tokens = loaded(transformers.CLIPTokenizer, folder)(
            [f"a {word}" for words in (*names, rivals) for word in words],
            padding="max_length",
            max_length=MOST_WORDS,
            truncation=True,
            return_tensors="pt",
        )
        towers = network.owlvit
        self._queries = towers.text_projection(towers.text_model(**tokens)[1])[None].to(device)
        self._counts = [len(words) for words in (*names, rivals)]
        del towers.text_model
        towers.vision_model.to(self._precision)
        self._network = network.to(device)

    @torch.no_grad()
    def __call__(self, image: Image.Image) -> tuple[torch.Tensor, torch.Tensor]:
        """As `Detr`, for a square image.

        A small image stands for the top left corner of a full one. Stretching the position
        embeddings over it instead makes the boxes a fifth too tall.
        """
        network, vision = self._network, self._network.owlvit.vision_model
        pixels = as_batch(image, MEAN, SPREAD, self._device).to(self._precision)
        side, full, embeddings = (
            image.width // TOKEN_SIDE,
            network.num_patches_width,
            vision.embeddings,
        )
        corner = torch.arange(full**2, device=self._device).view(full, full)[:side, :side].flatten()
        places = embeddings.position_embedding.weight
        patches = embeddings.patch_embedding(pixels).flatten(2).transpose(1, 2) + places[1 + corner]
        tokens = torch.cat([(embeddings.class_embedding + places[0])[None, None], patches], 1)
        tokens = vision.encoder(inputs_embeds=vision.pre_layernorm(tokens))[0]
        tokens = vision.post_layernorm(tokens).float()
        features = network.layer_norm(tokens[:, 1:] * tokens[:, :1])
        centred = (network.box_head(features)[0] + network.box_bias[corner]).sigmoid() * full / side
        by_word = network.class_predictor(features, self._queries)[0][0].sigmoid()
        # The padding is the score where there are no words.
        scores = [pad(part, (0, 1)).amax(1) for part in by_word.split(self._counts, 1)]
        return corner_boxes(centred), torch.column_stack(scores)
