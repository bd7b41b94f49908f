"""spark-submit jobs/ingest.py --posts POSTS --out TABLE"""

from sociolect.cli import submit

submit("ingest")
