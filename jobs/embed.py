"""spark-submit jobs/embed.py --posts POSTS --out TABLE"""

from sociolect.cli import submit

submit("embed")
