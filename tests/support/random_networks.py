"""Checkpoints with seeded random weights, built from configurations. Nothing is downloaded."""

import json
import string

import torch
import transformers

from epviewer.networks.runtime.pretrained import silence_transformers

LABELS = ["plate", "bottle", "wine glass", "dining table"]
WIDTH = 32
SIDE = 64  # pixels of a small network's input
# Grounding DINO knows BERT's marks by their numbers.
BERT_MARKS = {"[PAD]": 0, "[UNK]": 100, "[CLS]": 101, "[SEP]": 102, "[MASK]": 103, ".": 1012}
BERT_SIZE = 1100

TOWER = {
    "hidden_size": WIDTH,
    "intermediate_size": WIDTH,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
STAGES = {"embedding_size": 8, "hidden_sizes": [8, 16, 16, 32], "depths": [1, 1, 1, 1]}
RESNET = {"model_type": "resnet", "out_indices": [2, 3, 4], **STAGES}
SWIN = {
    "model_type": "swin",
    "embed_dim": 8,
    "depths": [1, 1, 1, 1],
    "num_heads": [1, 1, 1, 1],
    "window_size": 2,
    "image_size": SIDE,
    "out_indices": [2, 3, 4],
}
TRANSFORMER = {
    "d_model": WIDTH,
    "encoder_layers": 1,
    "decoder_layers": 2,
    "encoder_ffn_dim": WIDTH,
    "decoder_ffn_dim": WIDTH,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "num_queries": 10,
}
DETR = TRANSFORMER | {"backbone_config": RESNET}
REAL_TIME = DETR | {
    "encoder_hidden_dim": WIDTH,
    "encoder_in_channels": [16, 16, 32],
    "decoder_in_channels": [WIDTH] * 3,
}
OWL = {
    "text_config": TOWER | {"vocab_size": 64},
    "vision_config": TOWER | {"image_size": SIDE, "patch_size": 16},
    "projection_dim": WIDTH,
}
GROUNDING = TRANSFORMER | {
    "backbone_config": SWIN,
    "text_config": TOWER | {"model_type": "bert", "vocab_size": BERT_SIZE},
    "num_feature_levels": 3,
    "max_text_len": 32,
}
OMDET = {
    "backbone_config": SWIN,
    "apply_layernorm_after_vision_backbone": False,
    "text_config": TOWER | {"model_type": "clip_text_model", "vocab_size": 64, "hidden_size": 16},
    "image_size": SIDE,
    "num_queries": 10,
    "encoder_in_channels": [16, 32, 64],
    "vision_features_channels": [WIDTH] * 3,
    "encoder_hidden_dim": WIDTH,
    "encoder_dim_feedforward": WIDTH,
    "decoder_hidden_dim": WIDTH,
    "decoder_dim_feedforward": WIDTH,
    "decoder_num_layers": 1,
    "task_encoder_hidden_dim": WIDTH,
    "text_projection_in_dim": 16,
    "text_projection_out_dim": 16,
    "class_embed_dim": 16,
}
# The settings of a small detector, by architecture.
CLOSED_DETECTORS = {
    "detr": DETR,
    "conditional_detr": DETR,
    "deformable_detr": DETR | {"num_feature_levels": 3},
    "dab-detr": {"hidden_size": WIDTH} | {key: DETR[key] for key in DETR if key != "d_model"},
    "yolos": TOWER | {"image_size": [SIDE, SIDE], "num_detection_tokens": 10},
    "rt_detr": REAL_TIME,
    "d_fine": REAL_TIME,
}
OPEN_DETECTORS = {
    "owlvit": OWL,
    "owlv2": OWL,
    "grounding-dino": GROUNDING,
    "mm-grounding-dino": GROUNDING,
    "omdet-turbo": OMDET,
}


def randomise(model, seed=0):
    """Weights that keep a signal's size. A library's own start hardly responds to its input."""
    generator = torch.Generator().manual_seed(seed)
    with torch.no_grad():
        for weight in model.parameters():
            if weight.ndim > 1 and weight.numel():
                weight.normal_(0, weight[0].numel() ** -0.5, generator=generator)
    return model.eval()


def save_random(model_class, config, folder):
    silence_transformers()
    torch.manual_seed(0)
    model = randomise(model_class(config))
    model.save_pretrained(folder)
    return model


def save_detector(folder, architecture, settings=None):
    """Save a detector, small unless `settings` are given, and return it. It has no processor."""
    if settings is None:
        settings = (CLOSED_DETECTORS | OPEN_DETECTORS)[architecture]
    settings = json.loads(json.dumps(settings))  # a configuration may alter what it is given
    if architecture in CLOSED_DETECTORS:
        settings["id2label"] = dict(enumerate(LABELS))
        model_classes = transformers.MODEL_FOR_OBJECT_DETECTION_MAPPING
    else:
        model_classes = transformers.MODEL_FOR_ZERO_SHOT_OBJECT_DETECTION_MAPPING
        letter_tokenizer(architecture).save_pretrained(folder)
    config = transformers.AutoConfig.for_model(architecture, **settings)
    return save_random(model_classes[type(config)], config, folder)


def letter_tokenizer(architecture):
    """A tokenizer of the architecture's kind, with a token for each letter."""
    letters = string.ascii_lowercase
    if "dino" in architecture:
        pieces = [*letters, *(f"##{letter}" for letter in letters)]
        by_number = {number: f"[unused{number}]" for number in range(BERT_SIZE)}
        by_number |= dict(enumerate(pieces, 1))
        by_number |= {number: mark for mark, number in BERT_MARKS.items()}
        return transformers.BertTokenizer({piece: number for number, piece in by_number.items()})
    word_ends = [f"{letter}</w>" for letter in letters]
    pieces = ["!", *letters, *word_ends, "<|startoftext|>", "<|endoftext|>"]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    return transformers.CLIPTokenizer(vocabulary, merges=[], pad_token="!", model_max_length=16)
