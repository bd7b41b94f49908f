"""spark-submit jobs/evaluate_encoder.py --posts POSTS --encoder ENCODER"""

from sociolect.cli import submit

submit("evaluate-encoder")
