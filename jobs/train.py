"""spark-submit jobs/train.py --posts POSTS --labels LABELS --out MODEL"""

from sociolect.cli import submit

submit("train")
