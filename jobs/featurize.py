"""spark-submit jobs/featurize.py --posts POSTS --out TABLE"""

from sociolect.cli import submit

submit("featurize")
