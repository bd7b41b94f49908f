"""spark-submit jobs/dictionary.py --posts POSTS --dictionary FILE --out TABLE"""

from sociolect.cli import submit

submit("dictionary")
