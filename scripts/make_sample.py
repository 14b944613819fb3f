"""Write testdata/sample.tfrecord: 200 made-up plant observations, by TensorFlow's own writer.

Usage: "$(scripts/venv tensorflow)/python" scripts/make_sample.py [OUTPUT]
"""

import random
import sys
from pathlib import Path

import tensorflow as tf

SPECIES = ["fern", "moss", "ivy", "clover", "thistle"]
TAGS = ["shade", "sun", "wet", "dry", "slope"]


def ints(*values: int) -> tf.train.Feature:
    return tf.train.Feature(int64_list=tf.train.Int64List(value=values))


def floats(*values: float) -> tf.train.Feature:
    return tf.train.Feature(float_list=tf.train.FloatList(value=values))


def strings(*values: bytes) -> tf.train.Feature:
    return tf.train.Feature(bytes_list=tf.train.BytesList(value=values))


def observation(number: int, rng: random.Random) -> tf.train.Example:
    features = {
        "id": ints(number),
        "species": strings(rng.choice(SPECIES).encode()),
        "leaf/size_cm": floats(rng.randrange(4, 40) / 4, rng.randrange(2, 20) / 4),
        "tags": strings(*(tag.encode() for tag in rng.sample(TAGS, rng.randrange(3)))),
        "thumbnail": strings(b"\xff" + rng.randbytes(5)),
    }
    if rng.random() < 0.8:
        features["height_cm"] = floats(rng.randrange(10, 240) / 2)
    return tf.train.Example(features=tf.train.Features(feature=features))


def main() -> None:
    output = sys.argv[1] if len(sys.argv) > 1 else str(Path(__file__).resolve().parent.parent / "testdata" / "sample.tfrecord")
    rng = random.Random(1)
    with tf.io.TFRecordWriter(output) as writer:
        for number in range(200):
            writer.write(observation(number, rng).SerializeToString(deterministic=True))


if __name__ == "__main__":
    main()
