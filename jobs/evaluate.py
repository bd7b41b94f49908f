"""spark-submit jobs/evaluate.py --profiles TABLE --labels LABELS"""

from sociolect.cli import submit

submit("evaluate")
