"""spark-submit jobs/report.py --profiles TABLE --model MODEL --out report.html"""

from sociolect.cli import submit

submit("report")
