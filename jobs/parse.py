"""spark-submit jobs/parse.py --posts POSTS --out TABLE"""

from sociolect.cli import submit

submit("parse")
