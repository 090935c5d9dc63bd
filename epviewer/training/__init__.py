"""The stages that make a model folder from labelled photos. Start at `pipeline.train_model`.

An "example" here is one photo's `GroundTruth`: its labels, in the model's categories.
"""
