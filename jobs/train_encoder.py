"""spark-submit jobs/train_encoder.py --posts POSTS --method head --out ENCODER"""

from sociolect.cli import submit

submit("train-encoder")
