"""spark-submit jobs/translate.py --posts POSTS --to es --out TABLE"""

from sociolect.cli import submit

submit("translate")
