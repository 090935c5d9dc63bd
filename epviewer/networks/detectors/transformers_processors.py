"""What prepares a transformers detector's inputs: its checkpoint's own, or its architecture's."""

from pathlib import Path
from typing import Any

import transformers

from epviewer.networks.runtime.hub_snapshot import PROCESSOR_FILES, VOCABULARY_FILES, has_any
from epviewer.networks.runtime.pretrained import load_pretrained
from epviewer.util.errors import UserError

# Architectures that use another's image processor, and for which transformers names none.
BORROWED_PROCESSORS = {
    "d_fine": "RTDetrImageProcessor",
    "dab-detr": "ConditionalDetrImageProcessor",
    "rt_detr_v2": "RTDetrImageProcessor",
}


def load_processor(folder: Path, config: Any, is_open_vocabulary: bool) -> Any:
    """An image processor or, for an open vocabulary, a processor of images and text."""
    if has_any(folder, PROCESSOR_FILES):
        image_processor = load_pretrained(transformers.AutoImageProcessor, folder)
    else:
        image_processor = _default_image_processor(config)
    if not is_open_vocabulary:
        return image_processor
    if not has_any(folder, VOCABULARY_FILES):  # transformers would make up an empty vocabulary
        raise UserError("it has no tokenizer; save its processor into the same folder")
    tokenizer = load_pretrained(transformers.AutoTokenizer, folder, config=config)
    processor_class: Any = transformers.PROCESSOR_MAPPING[type(config)]
    return processor_class(image_processor=image_processor, tokenizer=tokenizer)


def _default_image_processor(config: Any) -> Any:
    if config.model_type in BORROWED_PROCESSORS:
        return getattr(transformers, BORROWED_PROCESSORS[config.model_type])()
    if type(config) not in transformers.IMAGE_PROCESSOR_MAPPING:
        raise UserError(f"it has no {PROCESSOR_FILES[0]}; save its processor into the same folder")
    classes: Any = transformers.IMAGE_PROCESSOR_MAPPING[type(config)]
    processor_class = classes["torchvision"] if isinstance(classes, dict) else classes[0]
    return processor_class(**_fixed_input(config))


def _fixed_input(config: Any) -> dict[str, Any]:
    """The processor's settings for a network that takes one size only."""
    if hasattr(config, "vision_config"):  # OWL-ViT and OWLv2
        side = config.vision_config.image_size
        return {"size": {"height": side, "width": side}}
    if config.model_type == "omdet-turbo":
        return {"size": {"height": config.image_size, "width": config.image_size}, "do_pad": False}
    return {}
