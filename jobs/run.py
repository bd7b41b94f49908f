"""spark-submit jobs/run.py --posts POSTS --labels LABELS --out FOLDER"""

from sociolect.cli import submit

submit("run")
