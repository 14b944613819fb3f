"""Reads the files of recbeam export with TensorFlow, by their spec. Copy it into your project. Needs tensorflow.

usage: parse_with_spec.py PREFIX [SPLIT]
"""

import json
import os
import sys
from typing import Any

import tensorflow as tf


def parser(name: str, feature: dict[str, Any]) -> Any:
    dtype = tf.as_dtype(feature["dtype"])
    match feature["parser"]:
        case "FixedLenFeature":
            return tf.io.FixedLenFeature(feature["shape"], dtype)
        case "FixedLenSequenceFeature":
            return tf.io.FixedLenSequenceFeature(feature["shape"], dtype, allow_missing=True)
        case "VarLenFeature":
            return tf.io.VarLenFeature(dtype)
    partitions = [tf.io.RaggedFeature.RowLengths(key) for key in feature.get("row_lengths", [])]
    return tf.io.RaggedFeature(dtype, value_key=name, partitions=partitions)


def dataset(prefix: str, split: str | None = None) -> Any:
    """Returns a tf.data.Dataset of Examples as dicts, of SequenceExamples as pairs of dicts, or of raw records."""
    with tf.io.gfile.GFile(prefix + ".spec.json") as file:
        spec = json.load(file)
    paths = [os.path.join(os.path.dirname(prefix), f["name"]) for f in spec["files"] if split in (None, f.get("split"))]
    records = tf.data.TFRecordDataset(paths, compression_type={"none": "", "gzip": "GZIP", "zlib": "ZLIB"}[spec["compression"]])
    features = {name: parser(name, feature) for name, feature in spec["features"].items()}
    lists = {name: parser(name, feature) for name, feature in spec["feature_lists"].items()}
    if spec["record_type"] == "example":
        return records.map(lambda record: tf.io.parse_single_example(record, features))
    if spec["record_type"] == "sequence_example":
        return records.map(lambda record: tf.io.parse_single_sequence_example(record, features, lists))
    return records


if __name__ == "__main__":
    for parsed in dataset(*sys.argv[1:3]).take(3):
        print(parsed)
