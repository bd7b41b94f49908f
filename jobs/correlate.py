"""spark-submit jobs/correlate.py --posts POSTS --labels LABELS --out TABLE"""

from sociolect.cli import submit

submit("correlate")
