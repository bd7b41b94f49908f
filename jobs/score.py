"""spark-submit jobs/score.py --posts POSTS --model MODEL --out TABLE"""

from sociolect.cli import submit

submit("score")
