"""spark-submit jobs/estimate.py --profiles TABLE --model MODEL --out TABLE"""

from sociolect.cli import submit

submit("estimate")
